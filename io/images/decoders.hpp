#pragma once

#include <cstdio>

#include "base/file.hpp"
#include "base/image.hpp"

// One function for each format. Their errors give the cause alone; `read_image` adds the file's name.
namespace tessera::io::detail {

struct Decoding {
  const Path& path;
  std::FILE* file;   ///< open at its start
  bool header_only;  ///< leaves the image's bytes empty

  /// Refuses a layout past the limits. Unless only the header is wanted, allocates the image and returns true.
  /// `min_bits_a_pixel` is the tightest that the format can pack this image; a file too short for that is refused.
  bool begin(Image& image, double min_bits_a_pixel) const;
};

Image decode_png(const Decoding& decoding);
Image decode_jpeg(const Decoding& decoding);
Image decode_tiff(const Decoding& decoding);
Image decode_pnm(const Decoding& decoding);
Image decode_pfm(const Decoding& decoding);

/// Upright, unless `tag` is one of the eight values that EXIF and TIFF define.
inline Orientation orientation_of(unsigned tag) {
  return tag >= 1 && tag <= 8 ? static_cast<Orientation>(tag) : Orientation::upright;
}

}  // namespace tessera::io::detail
