#pragma once

#include <span>

#include "engine/device.hpp"
#include "hsi/kernels/chunk.hpp"

// The steps of Monte Carlo cover around its solver. All arrays are in device memory, and all calls are queued.
namespace tessera::hsi {

/// Scales an uncentred chunk's pixels to length 1, and subtracts `centre`. Black pixels are left out. `lengths` gets
/// those that they had, over `scale`.
void to_unit_length(engine::Device& device, const Chunk& chunk, std::span<const double> centre, double scale,
                    std::span<double> lengths);

/// What the draws so far gave for a chunk's pixels. Rows have the chunk's stride.
struct DrawSums {
  std::span<const Index> class_starts;  ///< among a draw's spectra, and then their number
  std::span<const double> lengths;
  std::span<const float> solved;  ///< the latest draw's fractions, and then its residual
  std::span<double> moments;      ///< each class's mean, the mean residual, and each class's sum of squared deviations
};

/// Adds a draw, counted from 0. After the last of `draws` it writes each class's mean fraction, the mean residual, and
/// each class's standard deviation.
void add_draw(engine::Device& device, const Chunk& chunk, const DrawSums& sums, Index draw, Index draws,
              const Maps& maps);

}  // namespace tessera::hsi
