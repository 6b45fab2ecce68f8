#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/arrays.hpp"
#include "base/file.hpp"

// Inputs that lie in memory under a path, as those of GDAL's /vsimem/ do. `io::MemoryInputs` puts them there, and the
// functions of "base/file.hpp" and "base/folders.hpp" find them. Thread-safe.
namespace tessera {

struct MemoryFile {
  std::function<std::string()> text{};  ///< of a text, or of arrays as a table; null if there is no such file
  Index bytes = 0;
  std::shared_ptr<const ArraySet> arrays{};
};

/// Whether `path` lies where no disk is meant. It need not exist.
bool is_in_memory(const std::string& path);
/// An empty one that no other caller gets.
Path new_memory_folder();
void add_memory_file(const Path& path, MemoryFile file);
void remove_memory_folder(const Path& folder);

/// Holds nothing if there is no such file.
MemoryFile find_memory_file(const Path& path);
/// The names of the files and folders in it; none if there is no such folder.
std::vector<std::string> names_in_memory(const Path& folder);
bool is_memory_folder(const Path& path);

}  // namespace tessera
