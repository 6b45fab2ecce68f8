#include "io/images/frame_files.hpp"

#include <fmt/core.h>
#include <glob.h>

#include <algorithm>
#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/images/image_file.hpp"

namespace tessera::io {
namespace {

std::vector<Path> images_in(const Path& folder) {
  std::vector<Path> files;
  std::error_code failure;
  for (const auto& entry : std::filesystem::directory_iterator(folder, failure)) {
    const auto& path = entry.path();
    if (has_image_extension(path) && !path.filename().native().starts_with('.')) files.push_back(path);
  }
  if (failure) throw InputError(fmt::format("{}: cannot list: {}", folder.string(), failure.message()));
  if (files.empty()) throw InputError(fmt::format("{}: holds no PNG, JPEG, TIFF, PNM or PFM images", folder.string()));
  return files;
}

std::vector<Path> matches_of(const Path& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, ::globfree);
  ::glob(pattern.c_str(), GLOB_NOSORT | GLOB_MARK, nullptr, &found);
  std::vector<Path> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::erase_if(files, [](const Path& path) { return !path.has_filename(); });
  if (files.empty()) throw InputError(fmt::format("{}: matches no file", pattern.string()));
  return files;
}

}  // namespace

bool names_a_set(const Path& input) {
  std::error_code ignored;
  const auto found = status(input, ignored);
  return is_directory(found) || (!exists(found) && input.native().find_first_of("*?[") != std::string::npos);
}

std::vector<Path> frame_files(const Path& input) {
  if (!names_a_set(input)) return {input};
  std::error_code ignored;
  auto files = is_directory(input, ignored) ? images_in(input) : matches_of(input);
  std::ranges::sort(files, [](const Path& a, const Path& b) { return in_natural_order(a.native(), b.native()); });
  return files;
}

}  // namespace tessera::io
