#pragma once

#include "io/cubes/cube_file.hpp"

namespace tessera::io {

/// Rows x columns x bands, or a matrix of bands and pixels with `nRow` and `nCol` beside it.
/// MATLAB compresses an array as one stream and stores it by columns, so no strip of rows can be read without the
/// rest. The array is therefore unpacked once, in pieces, into a scratch file.
CubeFile open_matlab_cube(const CubeRequest& request);

}  // namespace tessera::io
