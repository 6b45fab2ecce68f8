#include "base/folders.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tessera {
namespace {

/// Links that lead in a circle end here.
constexpr int most_depth = 32;

std::vector<std::filesystem::directory_entry> entries_of(const Path& folder) {
  std::error_code failure;
  const std::filesystem::directory_iterator listing(folder, failure);
  if (failure) throw InputError(fmt::format("{}: cannot list: {}", folder.string(), failure.message()));
  std::vector entries(begin(listing), end(listing));
  // Archives made on a Mac unpack with a shadow of every file.
  std::erase_if(entries, [](const Path& path) {
    return path.filename().native().starts_with('.') || path.filename() == "__MACOSX";
  });
  std::ranges::sort(entries, [](const Path& a, const Path& b) { return in_natural_order(a.native(), b.native()); });
  return entries;
}

void add_files(const Path& folder, int depth, std::vector<Path>& files) {
  if (depth > most_depth) throw InputError(fmt::format("{}: is over {} folders deep", folder.string(), most_depth));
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

std::vector<Path> folders_in(const Path& folder) {
  std::vector<Path> folders;
  for (const auto& entry : entries_of(folder)) {
    if (std::error_code ignored; entry.is_directory(ignored)) folders.push_back(entry);
  }
  return folders;
}

}  // namespace tessera
