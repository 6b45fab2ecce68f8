#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tessera::mcu {

using Address = std::uint32_t;

constexpr Address flash_start = 0x0800'0000;
constexpr Address ram_start = 0x2000'0000;

struct Function {
  std::string name;
  Address start;
  Address end;
};

/// Code that was linked by firmware/link.ld.
struct Program {
  explicit Program(std::string_view elf);

  [[nodiscard]] Address address_of(std::string_view function) const;

  std::string code;                 ///< from `flash_start`
  std::vector<Function> functions;  ///< by address
  bool is_tuned = false;            ///< and so needs `tuned_weights`, to read them in place
};

enum class Firmware { plain, tuned };

/// Refuses if the build had no cross compiler.
Program built_in(Firmware firmware);

}  // namespace tessera::mcu
