#pragma once

#include <functional>

#include "io/array_info.hpp"
#include "io/cubes/cube_file.hpp"

// Arrays whose first index varies fastest, as MATLAB's and Fortran's does. No strip of rows can be read from one
// without the rest, so it is unpacked once, in pieces, into a scratch file.
namespace tessera::io {

/// How an array with two or three axes holds a cube.
struct ColumnMajorCube {
  ArrayInfo array;
  Index band_axis = 2;
  ImageShape image{};
  bool pixels_by_rows = false;  ///< of a matrix; otherwise they go down the image's columns

  [[nodiscard]] CubeLayout layout() const;
};

/// A matrix of bands and pixels, if one of its axes has the pixels of `image`.
std::optional<ColumnMajorCube> matrix_as_cube(const ArrayInfo& array, ImageShape image, bool pixels_by_rows);

/// An array with three axes. The image's rows come before its columns.
ColumnMajorCube box_as_cube(const ArrayInfo& array, Index band_axis);

/// Reads `count` positions of the array's last axis from `first`.
using ReadSlices = std::function<void(Index first, Index count, void* values)>;

/// Makes `cube`, which has the layout of `stored`, read from a scratch file.
void unpack_column_major(Cube& cube, const ColumnMajorCube& stored, const ReadSlices& read, const CubeRequest& request);

}  // namespace tessera::io
