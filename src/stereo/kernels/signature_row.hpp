#pragma once

#include <algorithm>
#include <cstring>

#include "stereo/arena.hpp"
#include "stereo/kernels/batch.hpp"

namespace tessera::stereo::simd {

/// Arrays are padded for vectors of up to this many bytes.
constexpr int widest_vector = 64;

/// The census transforms of a stretch of a row, as planes of 8 bits, and then a plane of its grey levels.
struct SignatureRow {
  SignatureRow(Arena& arena, Index max_columns, Pattern pattern, Index rows = 1)
      : pattern(pattern),
        stride(round_up(max_columns + Index{2} * widest_vector, widest_vector)),
        planes(arena.take<std::uint8_t>(rows * (bit_planes() + 1) * stride)),
        patch(arena.take<std::uint8_t>((2 * census_radius + 1) * stride)) {}

  [[nodiscard]] int bit_planes() const { return bits_of(pattern) / 8; }
  [[nodiscard]] std::uint8_t* plane(int number) const { return planes + number * stride; }
  /// Where there is room for several rows.
  [[nodiscard]] SignatureRow below(int rows) const {
    auto row = *this;
    row.planes = plane(rows * (bit_planes() + 1));
    return row;
  }

  Pattern pattern;
  Index stride;
  std::uint8_t* planes;
  std::uint8_t* patch;  ///< the rows around it, with their ends repeated
};

/// Copies the columns [first, end) of a row, which overlap it, and repeats its ends where they reach past them.
template <class From, class To>
void copy_clamped(const From* row, int columns, int first, int end, To* copy) {
  const int before = std::max(0, -first);
  const int inside = std::min(end, columns) - first - before;
  std::fill_n(copy, before, row[0]);
  std::copy_n(row + first + before, inside, copy + before);
  std::fill(copy + before + inside, copy + (end - first), row[columns - 1]);
}

}  // namespace tessera::stereo::simd
