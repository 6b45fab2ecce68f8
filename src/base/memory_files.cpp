#include "base/memory_files.hpp"

#include <atomic>
#include <map>
#include <mutex>

namespace tessera {
namespace {

constexpr std::string_view memory_root = "/<memory>/";

struct MemoryFiles {
  std::mutex mutex;
  std::map<std::string, MemoryFile> by_path;
};

MemoryFiles& memory_files() {
  // Never destroyed: at exit, a host may no longer be able to let go of its arrays.
  static auto* const files = new MemoryFiles;
  return *files;
}

std::string with_slash(const Path& folder) { return (folder / "").lexically_normal(); }

}  // namespace

bool is_in_memory(const std::string& path) { return path.starts_with(memory_root); }

Path new_memory_folder() {
  static std::atomic<Index> count = 0;
  return Path(memory_root) / std::to_string(++count);
}

void add_memory_file(const Path& path, MemoryFile file) {
  auto& [mutex, by_path] = memory_files();
  const std::scoped_lock lock(mutex);
  std::swap(by_path[path.lexically_normal()], file);
}

void remove_memory_folder(const Path& folder) {
  // They go after the lock, since letting go of an array may wait for a lock of the host's.
  std::map<std::string, MemoryFile> removed;
  auto& [mutex, by_path] = memory_files();
  const auto start = with_slash(folder);
  const std::scoped_lock lock(mutex);
  for (auto file = by_path.lower_bound(start); file != by_path.end() && file->first.starts_with(start);)
    removed.insert(by_path.extract(file++));
}

MemoryFile find_memory_file(const Path& path) {
  if (!is_in_memory(path.native())) return {};
  auto& [mutex, by_path] = memory_files();
  const std::scoped_lock lock(mutex);
  const auto found = by_path.find(path.lexically_normal());
  return found == by_path.end() ? MemoryFile{} : found->second;
}

std::vector<std::string> names_in_memory(const Path& folder) {
  std::vector<std::string> names;
  auto& [mutex, by_path] = memory_files();
  const auto start = with_slash(folder);
  const std::scoped_lock lock(mutex);
  for (auto file = by_path.lower_bound(start); file != by_path.end() && file->first.starts_with(start); ++file) {
    auto name = file->first.substr(start.size(), file->first.find('/', start.size()) - start.size());
    if (names.empty() || names.back() != name) names.push_back(std::move(name));
  }
  return names;
}

bool is_memory_folder(const Path& path) {
  auto& [mutex, by_path] = memory_files();
  const auto start = with_slash(path);
  const std::scoped_lock lock(mutex);
  const auto first = by_path.lower_bound(start);
  return first != by_path.end() && first->first.starts_with(start);
}

}  // namespace tessera
