#pragma once

#include <cstdint>

#include "engine/buffer.hpp"
#include "hsi/kernels/stored_pixels.hpp"

namespace tessera::hsi {

/// The CPU's twin of `widen` followed by `Blas::add_gram`, for 8- and 16-bit samples. It multiplies them as 16-bit
/// integers, of which a vector instruction takes four times as many as of doubles, and its sums are as exact.
class IntegerGram {
 public:
  static bool suits(const engine::Device& device, SampleType type) {
    return !engine::Device::is_gpu() && device.kernels() == engine::Kernels::tuned && sample_bytes(type) <= 2;
  }

  /// Adds to the lower triangles of the (thread, row, row) `parts`. The rows are the bands, then one of ones.
  void add(const StoredPixels& pixels, double* parts, int threads);

  /// The same for the difference of each pixel from the next in its line. Returns false, and spoils the sums, if one
  /// does not fit in 16 bits.
  bool add_differences(const StoredPixels& pixels, double* parts, int threads);

 private:
  bool add_on_threads(const StoredPixels& pixels, bool of_differences, double* parts, int threads);

  engine::Buffer<std::int16_t> scratch_{"hsi::packed_samples"};
};

}  // namespace tessera::hsi
