#include "base/folders.hpp"

#include <fmt/core.h>
#include <glob.h>

#include <algorithm>
#include <memory>

#include "base/error.hpp"
#include "base/memory_files.hpp"
#include "base/text.hpp"

namespace tessera {
namespace {

/// Links that lead in a circle end here.
constexpr int max_depth = 32;

struct Entry {
  std::string path;
  bool is_folder;
};

std::vector<Entry> entries_of(const Path& folder) {
  std::vector<Entry> entries;
  std::error_code failure;
  std::filesystem::directory_iterator listing;
  if (!is_in_memory(folder)) listing = std::filesystem::directory_iterator(folder, failure);
  if (failure) throw InputError(fmt::format("{}: cannot list: {}", folder.string(), failure.message()));
  for (const auto& name : names_in_memory(folder)) entries.push_back({folder / name, is_memory_folder(folder / name)});
  for (const auto& entry : listing) {
    // Archives made on a Mac unpack with a shadow of every file.
    if (const auto name = entry.path().filename(); !name.native().starts_with('.') && name != "__MACOSX")
      entries.push_back({entry.path(), entry.is_directory(failure)});
  }
  std::ranges::sort(entries, in_natural_order, &Entry::path);
  return entries;
}

void add_files(const Path& folder, int depth, KeepPath keep, PathList& files) {
  if (depth > max_depth) throw InputError(fmt::format("{}: is over {} folders deep", folder.string(), max_depth));
  for (const auto& [path, is_folder] : entries_of(folder)) {
    if (is_folder) {
      add_files(path, depth + 1, keep, files);
    } else if (keep == nullptr || keep(path)) {
      files.push_back(path);
    }
  }
}

}  // namespace

bool is_folder(const Path& path) {
  std::error_code ignored;
  return is_in_memory(path) ? is_memory_folder(path) : is_directory(path, ignored);
}

PathList list_below(const Path& folder, KeepPath keep) {
  PathList files;
  add_files(folder, 0, keep, files);
  return files;
}

PathList list_in(const Path& folder, KeepPath keep) {
  PathList paths;
  for (const auto& entry : entries_of(folder)) {
    if (keep == nullptr || keep(entry.path)) paths.push_back(entry.path);
  }
  return paths;
}

std::vector<Path> folders_in(const Path& folder) {
  std::vector<Path> folders;
  for (const auto& [path, is_folder] : entries_of(folder)) {
    if (is_folder) folders.emplace_back(path);
  }
  return folders;
}

PathList list_matching(const Path& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, ::globfree);
  ::glob(pattern.c_str(), GLOB_NOSORT | GLOB_MARK, nullptr, &found);
  const std::span matches(found.gl_pathv, found.gl_pathc);
  std::ranges::sort(matches, in_natural_order);
  PathList files;
  for (const std::string match : matches) {
    if (!match.ends_with('/')) files.push_back(match);
  }
  return files;
}

}  // namespace tessera
