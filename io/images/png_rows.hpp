#pragma once

#include "base/file.hpp"
#include "base/image.hpp"

namespace tessera::io::detail {

/// Fills an image from a PNG that stores its samples in that very layout, and is not interlaced. It inflates
/// them in one piece, which is over twice as fast as libpng. False if anything is amiss: libpng then reads the file,
/// and names the fault.
bool read_png_rows(const File& file, Image& image);

}  // namespace tessera::io::detail
