#include "emulate/mcu/program.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"

namespace tessera::mcu {
namespace {

template <class Record>
Record record_at(std::string_view bytes, std::size_t offset, std::size_t number = 0) {
  Record record;
  const auto own = bytes.substr(offset + number * sizeof record, sizeof record);
  require(own.size() == sizeof record, "the firmware is cut short");
  std::memcpy(&record, own.data(), sizeof record);
  return record;
}

}  // namespace

Program::Program(std::string_view elf) {
  const auto header = record_at<Elf32_Ehdr>(elf, 0);
  for (int number = 0; number < header.e_shnum; ++number) {
    const auto section = record_at<Elf32_Shdr>(elf, header.e_shoff, number);
    if (section.sh_addr == flash_start) code = elf.substr(section.sh_offset, section.sh_size);
    if (section.sh_type != SHT_SYMTAB) continue;
    const auto names = elf.substr(record_at<Elf32_Shdr>(elf, header.e_shoff, section.sh_link).sh_offset);
    for (std::size_t i = 0; i < section.sh_size / sizeof(Elf32_Sym); ++i) {
      const auto symbol = record_at<Elf32_Sym>(elf, section.sh_offset, i);
      if (ELF32_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      const auto name = names.substr(symbol.st_name);
      // Bit 0 of an address marks Thumb code, and GCC names a specialised copy "softmax.constprop.0".
      const Address start = symbol.st_value & ~1U;
      functions.push_back(
          {std::string(name.substr(0, std::min(name.find('\0'), name.find('.')))), start, start + symbol.st_size});
    }
  }
  std::ranges::sort(functions, {}, &Function::start);
}

Address Program::address_of(std::string_view function) const {
  const auto found = std::ranges::find(functions, function, &Function::name);
  require(found != functions.end(), "the firmware lacks a function");
  return found->start;
}

}  // namespace tessera::mcu
