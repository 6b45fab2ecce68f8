#pragma once

#include "io/cubes/array_axes.hpp"

namespace tessera::io {

/// Sets a cube's gains, offsets, signedness and validity from an array's attributes: CF's, NEON's and ENVI's.
/// Errors do not name the file.
void read_array_values(const ArrayFile& file, const CubeArray& array, CubeFile& cube);

}  // namespace tessera::io
