#include "io/images/frame_files.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/folders.hpp"
#include "base/paths.hpp"
#include "io/images/image_file.hpp"

namespace tessera::io {

bool names_a_set(const Path& input) {
  return is_folder(input) || (has_wildcards(input.native()) && !stamp_of(input).exists());
}

PathList list_frames(const Path& input) {
  if (!names_a_set(input)) return std::vector{input};
  if (!is_folder(input)) {
    auto matches = list_matching(input);
    if (matches.empty()) throw InputError(fmt::format("{}: matches no file", input.string()));
    return matches;
  }
  auto files = list_in(input, has_image_extension);
  if (files.empty()) throw InputError(fmt::format("{}: holds no PNG, JPEG, TIFF, PNM or PFM images", input.string()));
  return files;
}

}  // namespace tessera::io
