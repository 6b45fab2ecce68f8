#pragma once

#include "io/cubes/cube_file.hpp"

namespace tessera::io {

/// Adds what a raster lacks from the METADATA.XML of an EnMAP or DESIS product: wavelengths, widths, gains, offsets and
/// the background value. Does nothing if there is no such file, or it lists other bands.
void describe_by_product_metadata(const Path& raster, CubeFile& file);

}  // namespace tessera::io
