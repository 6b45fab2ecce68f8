#pragma once

#include <functional>
#include <span>

#include "base/matrix.hpp"
#include "engine/buffer.hpp"
#include "hsi/kernels/widen.hpp"

namespace tessera::hsi {

/// Multiplies pixels by a matrix of few rows, straight from their stored samples. `widen` followed by `Blas::multiply`
/// gives the same, but spends longer on storing and loading the widened pixels than on the product.
class StoredProduct {
 public:
  static constexpr Index block_rows = 6;
  /// Gets a chunk whose bands are the product's rows, and the position of its first pixel.
  using Visit = std::function<void(const Chunk&, Index)>;

  /// Whether the Highway twin runs. It calls a `Visit` on several threads at once, which then must not use Kokkos.
  static bool visits_on_threads(const engine::Device& device) {
    return !engine::Device::is_gpu() && device.kernels() == engine::Kernels::tuned;
  }

  /// `weights` is (row, selected band).
  void set_weights(engine::Device& device, const Matrix& weights);

  /// Queued. `band_maps` has one for each selected band. A run has at most `max_run` pixels.
  void for_each_run(engine::Device& device, const StoredPixels& pixels, std::span<const BandMap> band_maps,
                    Index max_run, const Visit& visit);

 private:
  Index rows_ = 0;
  engine::Buffer<double> blocks_{"hsi::product_weights"};  ///< (block, band, row of the block)
  engine::Buffer<double> products_{"hsi::stored_products"};
};

/// `products = weights * chunk`, with the chunk's stride. Queued. For so few pixels that it is over before a GPU's BLAS
/// would have started.
void multiply_few(engine::Device& device, std::span<const double> weights, const Chunk& chunk,
                  std::span<double> products);

namespace simd {
void multiply_stored(const StoredPixels& pixels, const BandMap* band_maps, const double* blocks, Index rows,
                     int threads, const StoredProduct::Visit& visit);
}

}  // namespace tessera::hsi
