#pragma once

#include "io/cubes/array_axes.hpp"

namespace tessera::io {

/// The cube in a file of arrays: one with three axes, PRISMA's two, or a numbered array for each band. `listed_bands`
/// is the length of the user's list of wavelengths, or 0.
CubeFile open_array_cube(const ArrayFile& file, const CubeRequest& request, Index listed_bands);

/// One array, with all that the file says of it but its place.
CubeFile open_array(const ArrayFile& file, const CubeArray& array);

}  // namespace tessera::io
