#pragma once

#include <array>

#include "stereo/kernels/sgm.hpp"
#include "stereo/kernels/signature_row.hpp"

namespace tessera::stereo::simd {

/// A sweep down or up a strip follows these paths at once: along the row, the column, and the two diagonals.
constexpr int sweep_paths = 4;

/// What SGM needs for one strip, however many threads share it. Disparities are padded to whole vectors.
struct SweepScratch {
  /// A byte four times over, which a load alone can spread across a vector.
  using Spread = std::uint32_t;
  using Minima = std::array<Spread, sweep_paths>;

  SweepScratch(std::byte* block, Index columns, const Strips& strips, const Search& search)
      : arena(block),
        left(arena, columns, search.pattern, Index{strips.max_crossed_rows()} + search.window),
        right_stride(round_up(columns + round_up(search.count, widest_vector), widest_vector) +
                     Index{2} * widest_vector),
        lines_per_path(columns + strips.max_crossed_rows()) {
    const Index depth = round_up(search.count, widest_vector);
    right = arena.take<std::uint8_t>((strips.max_crossed_rows() + search.window) *
                                     ((left.bit_planes() + 1) * right_stride));
    minima = arena.take<Minima>(lines());
    path_costs = arena.take<std::uint8_t>(lines() * depth);
    partial_sums = arena.take<std::uint8_t>(2 * depth * strips.rows() * columns);
  }

  /// Of both sweeps.
  [[nodiscard]] Index lines() const { return 2 * lines_per_path * sweep_paths; }

  Arena arena;
  SignatureRow left;  ///< a row of padding, and then every row that the costs draw on
  Index right_stride;
  Index lines_per_path;
  std::uint8_t* right;         ///< as (row, plane, column), with the columns in the order that `StripCosts` gives
  Minima* minima;              ///< of each line's latest costs
  std::uint8_t* path_costs;    ///< the latest of each line, as (sweep, path, line, disparity)
  std::uint8_t* partial_sums;  ///< what the downward sweep leaves to the upward one: two bytes for each cost
};

}  // namespace tessera::stereo::simd
