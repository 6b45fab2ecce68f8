#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/array_file.hpp"
#include "io/cubes/cube_file.hpp"

namespace tessera::io {

/// Which of an array's axes are which. Any others have length 1.
struct CubeAxes {
  Index line = 0;
  Index sample = 1;             ///< the same as `line` in a matrix of pixels
  std::optional<Index> band{};  ///< unset for a single band
  bool is_assumed = false;      ///< nothing says that the bands come last
};

/// An array, seen as a cube.
struct CubeArray {
  ArrayInfo info;
  Attributes attributes;
  ArrayStorage storage;
  CubeAxes axes{};
  CubeLayout layout{};
};

/// Nothing unless the array has three axes besides any of length 1, or is a matrix with the pixels of `request.shape`.
std::optional<CubeArray> as_cube(const ArrayFile& file, const ArrayInfo& array, const CubeRequest& request,
                                 Index listed_bands);

/// Nothing unless it has two axes besides any of length 1.
std::optional<CubeArray> as_single_band(const ArrayFile& file, const ArrayInfo& array);

/// With axes that are known already.
CubeArray with_axes(const ArrayFile& file, const ArrayInfo& array, const CubeAxes& axes);

/// The array that lists the positions along an axis, or null.
const ArrayInfo* coordinates_of(const ArrayFile& file, const CubeArray& array, Index axis);

}  // namespace tessera::io
