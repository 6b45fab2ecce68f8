#pragma once

#include <optional>

#include "io/cubes/cube_file.hpp"
#include "io/images/tiff_file.hpp"

namespace tessera::io {

/// The layout of a TIFF's first image, with a way to read it that takes no lock. Nothing if only GDAL can read it: for
/// packed bits, complex samples, palettes, JPEG, LERC, or tiles that were never written.
std::optional<CubeFile> open_tiff_samples(const TiffFile& tiff, const Path& path);

}  // namespace tessera::io
