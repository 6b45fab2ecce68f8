#pragma once

#include <cmath>
#include <span>

#include "engine/device.hpp"
#include "hsi/kernels/chunk.hpp"

// Kernels that turn pixels into maps. All pointers are to device memory, and all calls are queued.
namespace tessera::hsi {

/// With L the Cholesky factor on the endmembers in use, the dot products of inverse(L) b and inverse(L) 1, where b
/// holds their products with the pixel.
struct StepSums {
  double pixel_pixel = 0;
  double ones_pixel = 0;
  double ones_ones = 0;

  TESSERA_PORTABLE void add(double pixel_step, double ones_step) {
    pixel_pixel += pixel_step * pixel_step;
    ones_pixel += ones_step * pixel_step;
    ones_ones += ones_step * ones_step;
  }
};

/// The least-squares problem that all pixels share.
struct MixingModel {
  static constexpr int padding = 8;
  /// An endmember this near the members' span, in relative squared distance, has nothing to add but rounding error.
  static constexpr double min_unexplained = 1e-12;
  /// A step that removes no more than this share of the pixel's squared length is rounding error.
  static constexpr double min_gain = 1e-26;
  /// Each step lowers the misfit, so only rounding errors at the minimum could go round in circles.
  static constexpr int steps_per_endmember = 30;
  static constexpr int max_pivoted_endmembers = 32;

  int endmembers;
  int width;        ///< `endmembers`, rounded up to a multiple of `padding`
  bool sum_to_one;  ///< for the active-set solver
  double lift;      ///< was added to every entry of the Gram matrix
  double scale;     ///< turns a chunk's stored units into the model's
  double bands;     ///< the residual is the RMS over so many
  /// Rows of `width` values, padded with zeros: the Gram matrix, its diagonal, ones, zeros, and a 1 followed by zeros.
  const double* table;
  /// For block pivoting on a CPU, and null where that does not suit. A step of ADMM, as rows of `width` values: a
  /// symmetric matrix, then a constant. See `guess_table` in mixture.cpp.
  const float* guess = nullptr;
  double inverse_penalty = 0;

  [[nodiscard]] TESSERA_PORTABLE const double* gram_row(int endmember) const {
    return table + Index{endmember} * width;
  }
  [[nodiscard]] TESSERA_PORTABLE const double* diagonal() const { return gram_row(endmembers); }
  [[nodiscard]] TESSERA_PORTABLE const double* ones() const { return gram_row(endmembers + 1); }
  [[nodiscard]] TESSERA_PORTABLE const double* unit_vector(int position) const {
    return gram_row(endmembers + 3) - position;
  }

  /// The Lagrange multiplier of sum-to-one.
  [[nodiscard]] TESSERA_PORTABLE double multiplier(const StepSums& sums) const {
    return sum_to_one ? (sums.ones_pixel - 1) / sums.ones_ones : 0;
  }
  /// `square` is the pixel's squared length.
  [[nodiscard]] TESSERA_PORTABLE float residual(double square, const StepSums& sums) const {
    const double excess = sums.ones_pixel - 1;
    const double misfit = square - sums.pixel_pixel + (sum_to_one ? excess * excess / sums.ones_ones - lift : 0);
    return static_cast<float>(std::sqrt((misfit > 0 ? misfit : 0) / bands));
  }

  /// The doubles that one solver works in.
  [[nodiscard]] TESSERA_PORTABLE Index workspace_size() const { return Index{2 * endmembers + 10} * width; }
};

/// The solver's searches take the greatest key `(bits of score | index_mask) - index`. Positive doubles order as their
/// bits do, and the index takes the place of the last ones, which are rounding noise.
constexpr std::int64_t index_mask = 0x1FFF;
TESSERA_PORTABLE int index_of_key(std::int64_t key) {
  return key > 0 ? static_cast<int>(index_mask - (key & index_mask)) : -1;
}

/// Writes each endmember's abundance, then the residual. `products` is (endmember, pixel) with the chunk's stride, and
/// holds each endmember's dot product with each pixel.
void solve_nonnegative(engine::Device& device, const MixingModel& model, const Chunk& chunk,
                       std::span<const double> products, const Maps& maps);

/// As above, where `products` holds the abundances, then the pixel's coordinates in an orthonormal basis of the span.
void finish_unconstrained(engine::Device& device, const MixingModel& model, const Chunk& chunk,
                          std::span<const double> products, const Maps& maps);

/// Divides the abundances by their sum, which it writes after the residual. Where that is 0, they are NaN.
void divide_by_sum(engine::Device& device, int endmembers, Index pixels, const Maps& maps);

/// Writes each band of an uncentred chunk, divided by `scale`.
void copy_scaled(engine::Device& device, const Chunk& chunk, double scale, const Maps& maps);

namespace simd {
/// With one thread, it may be called from any.
void solve_nonnegative(const MixingModel& model, const Chunk& chunk, std::span<const double> products, const Maps& maps,
                       int threads);
}  // namespace simd

}  // namespace tessera::hsi
