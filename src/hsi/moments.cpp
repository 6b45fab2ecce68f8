#include "hsi/moments.hpp"

#include "hsi/kernels/tallies.hpp"

namespace tessera::hsi {
namespace {

/// A double holds the sum of this many products of 16-bit integers exactly, or a quarter as many of their differences.
constexpr Index max_pixels_between_flushes = Index{1} << 21;

bool sums_as_integers(const Scene& scene) {
  return scene.cube().has_small_integers && IntegerGram::suits(scene.device, scene.cube().layout.type);
}

/// With the row of ones.
linalg::WideMatrix gram_rows(const Chunk& chunk) { return {chunk.values, chunk.bands + 1, chunk.pixels, chunk.stride}; }

}  // namespace

Moments MomentMeter::accumulate(Scene& scene, const std::vector<Index>& bands, const std::vector<double>& centre) {
  const bool as_integers = sums_as_integers(scene);
  const Index max_pixels =
      as_integers && !engine::Device::is_gpu() ? max_pixels_between_flushes : scene.plan().chunk_pixels;
  return add_up(scene, Of::pixels, bands, centre, max_pixels, [&](const StoredPixels& pixels, double* parts) {
    std::optional<engine::TwinRegion> region;
    if (sample_bytes(pixels.layout.type) <= 2) region.emplace(scene.device, "hsi::integer_gram");
    if (as_integers) return integer_gram_.add(scene.device, pixels, max_pixels, parts);
    scene.blas.add_gram(gram_rows(scene.widened(pixels)), parts);
  });
}

Moments MomentMeter::accumulate_differences(Scene& scene, const std::vector<Index>& bands) {
  const std::vector<double> zeros(bands.size());
  if (!engine::Device::is_gpu() && sums_as_integers(scene)) {
    bool fit = true;
    auto moments = add_up(scene, Of::differences, bands, zeros, max_pixels_between_flushes,
                          [&](const StoredPixels& pixels, double* parts) {
                            fit = fit && integer_gram_.add_differences(pixels, parts, scene.device.threads());
                          });
    if (scene.team.min(fit ? 1 : 0) == 1) return moments;
  }
  return add_up(scene, Of::differences, bands, zeros, scene.plan().chunk_pixels,
                [&](const StoredPixels& pixels, double* parts) {
                  const Index samples = pixels.layout.samples;
                  const Chunk differences{scene.chunk_products().data(), pixels.selected_bands, pixels.count,
                                          scene.chunk_stride()};
                  subtract_neighbours(scene.device, scene.widened(pixels.with_next()), pixels.first % samples, samples,
                                      differences);
                  scene.blas.add_gram(gram_rows(differences), parts);
                });
}

Moments MomentMeter::add_up(Scene& scene, Of of, const std::vector<Index>& bands, const std::vector<double>& centre,
                            Index max_pixels, const AddProducts& add) {
  auto& device = scene.device;
  const bool exact = scene.cube().has_small_integers;
  const Index rows = std::ssize(bands) + 1;
  const Index entries = triangle_index(rows, 0);
  const Index part_count = scene.blas.gram_parts();
  double* const parts = parts_.reserve_zeroed(device, part_count * rows * rows);
  exact ? void(limbs_.reserve_zeroed(device, 2 * entries)) : void(totals_.reserve_zeroed(device, entries));

  reduced_bytes_ = exact ? bytes_of<std::int64_t>(2 * entries) : bytes_of<double>(entries);

  const Index max_unflushed = max_pixels_between_flushes / (of == Of::pixels ? 1 : 4);
  Index unflushed = 0;
  const auto flush = [&] {
    exact ? flush_exact(device, parts_.span(), rows, limbs_.span())
          : flush_rounded(device, parts_.span(), rows, totals_.span());
    unflushed = 0;
  };
  scene.select_stored(bands, centre);
  scene.for_each_stored(of == Of::pixels ? "statistics" : "noise", std::min(max_pixels, max_unflushed),
                        [&](const StoredPixels& pixels) {
                          if (unflushed + pixels.count > max_unflushed) flush();
                          unflushed += pixels.count;
                          add(pixels, parts);
                        });
  flush();

  const auto& cube = scene.cube();
  return with_gains(exact ? from_sums(bands, centre, cube.scale, from_limbs(scene.reducer.sum(limbs_, scene.timers())))
                          : from_sums(bands, centre, cube.scale, scene.reducer.sum(totals_, scene.timers())),
                    cube);
}

}  // namespace tessera::hsi
