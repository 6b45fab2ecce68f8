#include "base/folders.hpp"

#include <fmt/core.h>
#include <glob.h>

#include <algorithm>
#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tessera {
namespace {

/// Links that lead in a circle end here.
constexpr int max_depth = 32;

bool comes_before(const Path& one, const Path& other) { return in_natural_order(one.native(), other.native()); }

std::vector<std::filesystem::directory_entry> entries_of(const Path& folder) {
  std::error_code failure;
  const std::filesystem::directory_iterator listing(folder, failure);
  if (failure) throw InputError(fmt::format("{}: cannot list: {}", folder.string(), failure.message()));
  std::vector entries(begin(listing), end(listing));
  // Archives made on a Mac unpack with a shadow of every file.
  std::erase_if(entries, [](const Path& path) {
    return path.filename().native().starts_with('.') || path.filename() == "__MACOSX";
  });
  std::ranges::sort(entries, comes_before);
  return entries;
}

void add_files(const Path& folder, int depth, std::vector<Path>& files) {
  if (depth > max_depth) throw InputError(fmt::format("{}: is over {} folders deep", folder.string(), max_depth));
  for (const auto& entry : entries_of(folder)) {
    if (std::error_code ignored; entry.is_directory(ignored)) {
      add_files(entry, depth + 1, files);
    } else {
      files.push_back(entry);
    }
  }
}

}  // namespace

std::vector<Path> files_below(const Path& folder) {
  std::vector<Path> files;
  add_files(folder, 0, files);
  return files;
}

std::vector<Path> paths_in(const Path& folder) {
  const auto entries = entries_of(folder);
  return {entries.begin(), entries.end()};
}

std::vector<Path> folders_in(const Path& folder) {
  std::vector<Path> folders;
  for (const auto& entry : entries_of(folder)) {
    if (std::error_code ignored; entry.is_directory(ignored)) folders.push_back(entry);
  }
  return folders;
}

std::vector<Path> files_matching(const Path& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, ::globfree);
  ::glob(pattern.c_str(), GLOB_NOSORT | GLOB_MARK, nullptr, &found);
  std::vector<Path> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::erase_if(files, [](const Path& path) { return !path.has_filename(); });
  std::ranges::sort(files, comes_before);
  return files;
}

}  // namespace tessera
