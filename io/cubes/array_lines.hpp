#pragma once

#include "io/cubes/array_axes.hpp"

namespace tessera::io {

/// Gives lines in the array's `layout`, whatever the order of its axes.
ReadLines array_line_reader(const ArrayFile& file, const CubeArray& array);

/// A band of one of several cubes.
struct BandOfPart {
  std::size_t part;
  Index band;
};

/// The given bands of cubes with one size and type, none of which has its bands last. Takes their gains, offsets,
/// validity and flags along. Errors do not name the file.
CubeFile join_bands(const std::vector<CubeFile>& parts, const std::vector<BandOfPart>& bands);

}  // namespace tessera::io
