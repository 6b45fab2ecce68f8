#include "hsi/kernels/stored_product.hpp"

#include <cmath>

#include "hsi/kernels/chunk_views.hpp"

namespace tessera::hsi {
namespace portable {

/// A thread takes a block of rows for several pixels, which share each weight's load. They lie far apart, so that its
/// neighbours read the ones between.
template <class Sample>
struct BlockProduct {
  static constexpr int rows = StoredProduct::block_rows;
  static constexpr int pixels_per_thread = 4;

  StoredPixels pixels;
  Index threads_per_block;
  engine::View<const Sample*> samples;
  engine::View<const Index*> bands;
  engine::View<const BandMap*> maps;
  engine::View<const double** [rows]> weights;
  engine::View<double**> products;

  KOKKOS_FUNCTION void operator()(Index item) const {
    const Index block = item / threads_per_block;
    const Index first = item % threads_per_block;
    const Index band_step = pixels.layout.offset(0, 0, 1);
    Index origins[pixels_per_thread];
    TESSERA_UNROLL
    for (int i = 0; i < pixels_per_thread; ++i) {
      const Index pixel = pixels.first + Kokkos::min(first + i * threads_per_block, pixels.count - 1);
      origins[i] = pixels.layout.offset(pixel / pixels.layout.samples, pixel % pixels.layout.samples, 0);
    }
    double sums[pixels_per_thread][rows] = {};
    double squares[pixels_per_thread] = {};
#ifdef __CUDA_ARCH__
#pragma unroll 4
#endif
    for (int band = 0; band < pixels.selected_bands; ++band) {
      const Index offset = bands(band) * band_step;
      const BandMap map = maps(band);
      TESSERA_UNROLL
      for (int i = 0; i < pixels_per_thread; ++i) {
        const auto value = static_cast<double>(samples(origins[i] + offset));
        const double centred = value * map.gain + map.shift;
        squares[i] = value == pixels.no_data ? HUGE_VAL : squares[i] + centred * centred;
        TESSERA_UNROLL
        for (int row = 0; row < rows; ++row) sums[i][row] += weights(block, band, row) * centred;
      }
    }

    const Index all_rows = products.extent_int(0) - Chunk::extra_rows;
    TESSERA_UNROLL
    for (int i = 0; i < pixels_per_thread; ++i) {
      const Index pixel = first + i * threads_per_block;
      if (pixel >= pixels.count) continue;
      // No-data, NaN and infinity all leave a square that is not finite.
      bool used = squares[i] < HUGE_VAL && !(pixels.drops_flat && pixels.is_flat(&samples(origins[i])));
      for (Index band = pixels.selected_bands; band < pixels.checked_bands; ++band) {
        const auto value = static_cast<double>(samples(origins[i] + bands(band) * band_step));
        used = used && value != pixels.no_data && value * value < HUGE_VAL;
      }
      TESSERA_UNROLL
      for (int row = 0; row < rows; ++row) {
        if (block * rows + row < all_rows) products(block * rows + row, pixel) = used ? sums[i][row] : 0;
      }
      if (block > 0) continue;
      products(all_rows, pixel) = used ? 1 : 0;
      products(all_rows + 1, pixel) = used ? squares[i] : 0;
    }
  }
};

template <class Sample>
void multiply_stored(const engine::Exec& exec, const StoredPixels& pixels, std::span<const BandMap> band_maps,
                     const double* blocks, const Chunk& products) {
  using Product = BlockProduct<Sample>;
  const auto& layout = pixels.layout;
  const Index lines = divide_up(pixels.first + pixels.count, layout.samples);
  const Index block_count = divide_up(products.bands, Product::rows);
  const Product product{
      pixels,
      divide_up(pixels.count, Product::pixels_per_thread),
      engine::View<const Sample*>(reinterpret_cast<const Sample*>(pixels.tile), layout.offset(lines, 0, 0)),
      engine::View<const Index*>(pixels.bands, pixels.checked_bands),
      engine::view_of(band_maps),
      decltype(Product::weights)(blocks, block_count, pixels.selected_bands),
      chunk_view(products)};
  Kokkos::parallel_for("hsi::multiply_stored", engine::Range(exec, 0, block_count * product.threads_per_block),
                       product);
}

}  // namespace portable

void StoredProduct::set_weights(engine::Device& device, const Matrix& weights) {
  rows_ = weights.rows();
  const Index bands = weights.columns();
  std::vector<double> blocks(round_up(rows_, block_rows) * bands);
  for (Index row = 0; row < rows_; ++row) {
    for (Index band = 0; band < bands; ++band)
      blocks[(row / block_rows * bands + band) * block_rows + row % block_rows] = weights(row, band);
  }
  blocks_.upload(device, blocks);
}

void StoredProduct::for_each_run(engine::Device& device, const StoredPixels& pixels, std::span<const BandMap> band_maps,
                                 Index max_run, const Visit& visit) {
  if (visits_on_threads(device))
    return simd::multiply_stored(pixels, band_maps.data(), blocks_.data(), rows_, device.threads(), visit);
  products_.reserve((rows_ + Chunk::extra_rows) * max_run);
  for (Index first = 0; first < pixels.count; first += max_run) {
    const auto run = pixels.part(first, max_run);
    const Chunk products{products_.data(), rows_, run.count, max_run};
    with_sample_type(pixels.layout.type, [&](auto sample) {
      portable::multiply_stored<decltype(sample)>(engine::exec_of(device), run, band_maps, blocks_.data(), products);
    });
    visit(products, first);
  }
}

void multiply_few(engine::Device& device, std::span<const double> weights, const Chunk& chunk,
                  std::span<double> products) {
  const auto weight = rows_view(weights, chunk.bands);
  const auto values = chunk_view(chunk, 0);
  const auto product = rows_view(products, chunk.stride);
  Kokkos::parallel_for(
      "hsi::multiply_few", engine::Range(engine::exec_of(device), 0, weight.extent_int(0) * chunk.pixels),
      KOKKOS_LAMBDA(Index item) {
        const Index row = item / chunk.pixels;
        const Index pixel = item % chunk.pixels;
        double sum = 0;
        for (Index band = 0; band < chunk.bands; ++band) sum += weight(row, band) * values(band, pixel);
        product(row, pixel) = sum;
      });
}

}  // namespace tessera::hsi
