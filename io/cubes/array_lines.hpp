#pragma once

#include "io/cubes/array_axes.hpp"

namespace tessera::io {

/// Makes `cube`, which has the array's layout, read its lines, whatever the order of the array's axes.
void attach_array(const ArrayFile& file, const CubeArray& array, CubeFile& cube);

/// A band of one of several cubes.
struct BandOfPart {
  std::size_t part;
  Index band;
};

/// The given bands of cubes with one size and type, none of which has its bands last. Takes their gains, offsets,
/// validity and flags along. Errors do not name the file.
CubeFile join_bands(const std::vector<CubeFile>& parts, const std::vector<BandOfPart>& bands);

}  // namespace tessera::io
