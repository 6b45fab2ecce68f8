#pragma once

#include <cstdint>

#include "engine/buffer.hpp"
#include "hsi/kernels/stored_pixels.hpp"

namespace tessera::hsi {

/// The twin of `widen` followed by `Blas::add_gram`, for 8- and 16-bit samples. A CPU multiplies them as 16-bit
/// integers, four times as many at once as doubles, and a GPU as bytes on its tensor cores. The sums are as exact.
class IntegerGram {
 public:
  static bool suits(const engine::Device& device, SampleType type);

  /// Adds to the lower triangles of the (thread, row, row) `parts`. The rows are the bands, then one of ones.
  /// `max_pixels` is the most that any call brings. Queued.
  void add(engine::Device& device, const StoredPixels& pixels, Index max_pixels, double* parts);

  /// On a CPU only: the same for the difference of each pixel from the next in its line. Returns false, and spoils the
  /// sums, if one does not fit in 16 bits.
  bool add_differences(const StoredPixels& pixels, double* parts, int threads);

 private:
  bool add_on_threads(const StoredPixels& pixels, bool of_differences, double* parts, int threads);

  engine::Buffer<std::int16_t> scratch_{"hsi::packed_samples"};
  engine::Buffer<std::int64_t> totals_{"hsi::byte_products"};
};

}  // namespace tessera::hsi
