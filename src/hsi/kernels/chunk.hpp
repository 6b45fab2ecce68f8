#pragma once

#include "base/portable.hpp"

namespace tessera::hsi {

/// Consecutive pixels of a tile as doubles in device memory, one row for each band, less a centre. A value is
/// `Cube::scale` times the scaled one, so it is the stored one unless the bands have gains or offsets.
/// Two more rows follow the bands: 1 or 0 for a pixel that is used or left out, and its squared length.
/// A pixel that is left out is 0 in every row.
struct Chunk {
  static constexpr Index extra_rows = 2;

  double* values;
  Index bands;
  Index pixels;
  Index stride;

  [[nodiscard]] TESSERA_PORTABLE double* row(Index band) const { return values + band * stride; }
  [[nodiscard]] TESSERA_PORTABLE double* used() const { return row(bands); }
  [[nodiscard]] TESSERA_PORTABLE double* squared_lengths() const { return row(bands + 1); }
};

/// (plane, pixel) values for a chunk's pixels, in device memory. A pixel that is left out is NaN in every plane.
struct Maps {
  float* values;
  Index stride;
  Index first_pixel = 0;  ///< in the cube: line * samples + sample

  [[nodiscard]] Maps from(Index pixel) const { return {values + pixel, stride, first_pixel + pixel}; }
};

}  // namespace tessera::hsi
