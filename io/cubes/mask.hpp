#pragma once

#include "io/cubes/cube_file.hpp"

namespace tessera::io {

/// Makes no-data of each pixel where the mask is 0 or no-data. That is a single band of any raster, or a matrix in a
/// file of arrays. Refuses one of another size, or from another place.
void apply_mask(CubeFile& file, const CubeRequest& mask);

/// That mask by itself, as one band of bytes that lies as the cube does: 0 where it is 0 or no-data, and else 1.
CubeFile mask_for(const CubeFile& file, const CubeRequest& mask);

}  // namespace tessera::io
