#pragma once

#include <cmath>
#include <span>

#include "base/lines.hpp"
#include "engine/device.hpp"

// Local RX. A pixel is the vector (1, z), where z is whitened by the whole scene; one that is left out is all zeros.
// The sums of products of a ring's pixels slide along a line. The first step of their Cholesky factorisation takes out
// the ring's mean. The pixel in the middle rides along as the matrix's last row, and comes out whitened by the ring.
namespace tessera::hsi {

/// The rings of an image. At its edges both windows move inwards, so every ring has the same number of pixels.
struct Rings {
  /// The factorisation goes so many columns at a time.
  static constexpr int block = 4;
  /// The sums start afresh after at most so many pixels, which lets threads share a line.
  static constexpr Index max_run = 128;

  Index lines;
  Index samples;
  Index inner;
  Index outer;
  Index bands;

  /// Of the matrix, and the length of a pixel's vector, which ends in one zero or more.
  [[nodiscard]] TESSERA_PORTABLE Index order() const { return round_up(bands + 2, block); }
  [[nodiscard]] TESSERA_PORTABLE Index pixels() const { return outer * outer - inner * inner; }
  /// What a ring lacks of this many pixels is made up by the scene's covariance. With under one and a half pixels for
  /// each band, its own would give scores that are mostly chance.
  [[nodiscard]] TESSERA_PORTABLE double weight() const {
    return static_cast<double>(2 * pixels() >= 3 * bands ? pixels() : 2 * bands);
  }
  [[nodiscard]] TESSERA_PORTABLE Index runs_per_line() const { return divide_up(samples, max_run); }
  [[nodiscard]] TESSERA_PORTABLE Index run_start(Index run) const { return samples * run / runs_per_line(); }

  TESSERA_PORTABLE static Index window_start(Index middle, Index size, Index extent) {
    const Index start = middle - size / 2;
    return start < 0 ? 0 : start > extent - size ? extent - size : start;
  }

  /// The lines that the rings of these lie in.
  [[nodiscard]] LineRange with_halo(LineRange scored) const {
    const Index first = window_start(scored.first, outer, lines);
    return {first, window_start(scored.first + scored.count - 1, outer, lines) + outer - first};
  }

  /// Calls `visit(first_line, sample, height, joins)` for each column of pixels that joins or leaves the ring on the
  /// step to this pixel from the one before, or from nothing if a run `starts` here.
  template <class Visit>
  TESSERA_PORTABLE void for_each_change(Index line, Index sample, bool starts, const Visit& visit) const {
    for (int window = 0; window < 2; ++window) {
      const bool is_outer = window == 0;
      const Index size = is_outer ? outer : inner;
      const Index top = window_start(line, size, lines);
      const Index left = window_start(sample, size, samples);
      const Index changes = starts ? size : 2 * (left - window_start(sample - 1, size, samples));
      for (Index i = 0; i < changes; ++i) {
        const bool enters = starts || i == 0;
        visit(top, enters ? left + size - 1 - i : left - 1, size, enters == is_outer);
      }
    }
  }
};

/// The Cholesky factor of one block on the diagonal.
struct DiagonalBlock {
  /// Below this share of the scene's variance, a ring has only rounding error left in a direction.
  static constexpr double min_variance = 1e-6;

  double lower[Rings::block][Rings::block];  ///< with the inverses on its diagonal

  /// `entry(row, column)` is what the columns before `first_column` leave of the block. The ring has `count` pixels.
  template <class Entry>
  TESSERA_PORTABLE void factor(const Entry& entry, Index first_column, double count, double weight) {
    for (int row = 0; row < Rings::block; ++row) {
      for (int column = 0; column <= row; ++column) {
        double rest = entry(row, column);
        for (int k = 0; k < column; ++k) rest -= lower[row][k] * lower[column][k];
        if (column < row) {
          lower[row][column] = rest * lower[column][column];
        } else {
          if (first_column + row > 0) rest += weight - count;
          lower[row][row] = 1 / ::sqrt(rest > min_variance * weight ? rest : weight);
        }
      }
    }
  }
};

/// One tile's work, in device memory.
struct RingTile {
  Rings rings;
  LineRange scored;
  std::span<const float> vectors;  ///< (line, sample, order), of the lines `rings.with_halo(scored)`
  std::span<float> scores;         ///< (line, sample)
  std::span<double> workspace;     ///< `ring_workspace_size` for each run that is to be in progress at once
};

/// It has room for the twin's padding, and for the pixels that join and leave.
inline Index ring_workspace_size(const Rings& rings) {
  const Index padded = round_up(rings.order() + 24, 8);
  return 2 * padded * (padded + rings.outer + rings.inner);
}

/// Queued.
void score_rings(engine::Device& device, const RingTile& tile);

namespace simd {
void score_rings(const RingTile& tile, int threads);
}

}  // namespace tessera::hsi
