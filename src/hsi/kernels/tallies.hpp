#pragma once

#include <cstdint>
#include <span>

#include "engine/device.hpp"
#include "hsi/kernels/chunk.hpp"

// Kernels that add to sums over the scene. All pointers are to device memory, and all calls are queued.
namespace tessera::hsi {

/// An exact sum is `high * 2^limb_bits + low`.
constexpr int limb_bits = 32;

/// Zeroes the (part, row, row) whole numbers in `parts`, and adds their lower triangles to the (entry, {low, high})
/// `limbs`, row after row.
void flush_exact(engine::Device& device, std::span<double> parts, Index rows, std::span<std::int64_t> limbs);

/// The same for any values, whose `totals` are doubles.
void flush_rounded(engine::Device& device, std::span<double> parts, Index rows, std::span<double> totals);

/// Fills the bands and the row of ones of `differences` with each pixel's difference from the next, which is left out
/// unless both are used and in one line. The chunk begins at `first_sample` of a line of `samples`.
void subtract_neighbours(engine::Device& device, const Chunk& chunk, Index first_sample, Index samples,
                         const Chunk& differences);

/// The information divergence criterion's bin for a scaled value: MATLAB's `uint16(255 * value)`, less its top value.
TESSERA_PORTABLE Index divergence_bin(double value) {
  const double bin = __builtin_round(value * 255);
  return static_cast<Index>(bin < 0 ? 0 : (bin > 65534 ? 65534 : bin));
}

/// Counts each used pixel of an uncentred chunk in `counts[origins[band] + divergence_bin(value / scale)]`.
void add_to_histograms(engine::Device& device, const Chunk& chunk, double scale, std::span<const Index> origins,
                       std::span<std::int64_t> counts);

}  // namespace tessera::hsi
