#pragma once

#include <array>

#include "stereo/kernels/sgm.hpp"
#include "stereo/kernels/signature_row.hpp"

namespace tessera::stereo::simd {

/// A sweep down or up a strip follows these paths at once: along the row, the column, and the two diagonals.
constexpr int sweep_paths = 4;

/// What one thread needs for SGM. Disparities come last in each array, padded to whole vectors.
struct SweepScratch {
  /// A byte four times over, which a load alone can spread across a vector.
  using Spread = std::uint32_t;
  using Minima = std::array<Spread, sweep_paths>;

  SweepScratch(std::byte* block, ImageSize size, const Settings& settings)
      : arena(block),
        left(arena, size.columns, settings.search.pattern),
        right(arena, size.columns + round_up(settings.search.count, widest_vector), settings.search.pattern) {
    const Index depth = round_up(settings.search.count, widest_vector);
    const Strips strips(size, settings);
    costs = arena.take<std::uint8_t>(size.columns * depth);
    window_sums = arena.take<std::uint16_t>(settings.search.window > 1 ? size.columns * depth : 0);
    grey_steps = arena.take<std::uint8_t>(sweep_paths * size.columns);
    minima = arena.take<Minima>(2 * (size.columns + 2));
    lines = arena.take<std::uint8_t>(sweep_paths * (size.columns + strips.max_crossed_rows()) * depth);
    sums = arena.take<std::uint16_t>(strips.rows() * size.columns * depth);
  }

  Arena arena;
  SignatureRow left;
  SignatureRow right;
  std::uint8_t* costs;         ///< of one row
  std::uint16_t* window_sums;  ///< of `costs`, down the window
  std::uint8_t* grey_steps;    ///< as (path, x)
  Minima* minima;              ///< of each path's costs, at each pixel of this row and the last, and past their ends
  std::uint8_t* lines;         ///< the latest costs of each line of each path
  std::uint16_t* sums;         ///< of the downward sweep's paths, for the whole strip
};

}  // namespace tessera::stereo::simd
