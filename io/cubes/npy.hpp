#pragma once

#include "io/cubes/cube_file.hpp"

namespace tessera::io {

/// A NumPy array with three axes, a matrix of pixels and bands under `request.shape`, or else a single band.
/// `listed_bands` is the length of the user's list of wavelengths, or 0.
CubeFile open_npy(const CubeRequest& request, Index listed_bands);

}  // namespace tessera::io
