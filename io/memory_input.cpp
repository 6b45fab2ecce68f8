#include "io/memory_input.hpp"

#include "base/error.hpp"
#include "base/memory_files.hpp"
#include "io/memory_arrays.hpp"

namespace tessera::io {

MemoryInputs::MemoryInputs() : folder_(new_memory_folder()) {}
MemoryInputs::MemoryInputs(Index number) : folder_(new_memory_folder().replace_filename(std::to_string(number))) {}
MemoryInputs::~MemoryInputs() { remove_memory_folder(folder_); }

Path MemoryInputs::add(const std::string& name, std::string text) {
  const auto shared = std::make_shared<const std::string>(std::move(text));
  add_memory_file(folder_ / name, {[shared] { return *shared; }, std::ssize(*shared)});
  return folder_ / name;
}

Path MemoryInputs::add(const std::string& name, std::shared_ptr<const ArraySet> arrays) {
  auto path = folder_ / name;
  Index bytes = 0;
  for (const auto& array : arrays->arrays) bytes += array.spec.size() * sample_bytes(array.type);
  const auto text = [path, arrays] { return with_prefix(path, [&] { return as_table_text(*arrays); }); };
  add_memory_file(path, {text, bytes, std::move(arrays)});
  return path;
}

}  // namespace tessera::io
