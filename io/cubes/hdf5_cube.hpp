#pragma once

#include "io/cubes/cube_file.hpp"

namespace tessera::io {

/// A dataset with three axes. The bands are the axis that is named for them, or else the only one that is as long as
/// the file's wavelengths, or else the last.
CubeFile open_hdf5_cube(const CubeRequest& request);

}  // namespace tessera::io
