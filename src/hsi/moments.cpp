#include "hsi/moments.hpp"

#include "hsi/kernels/tallies.hpp"

namespace tessera::hsi {
namespace {

/// A double holds the sum of this many products of 16-bit integers exactly.
constexpr Index max_pixels_between_flushes = Index{1} << 21;

}  // namespace

Moments MomentMeter::accumulate(Scene& scene, const std::vector<Index>& bands, const std::vector<double>& centre) {
  auto& device = scene.device;
  const bool exact = scene.cube().has_small_integers;
  const Index rows = std::ssize(bands) + 1;
  const Index entries = triangle_index(rows, 0);
  const Index part_count = scene.blas.gram_parts();
  double* const parts = parts_.reserve_zeroed(device, part_count * rows * rows);
  exact ? void(limbs_.reserve_zeroed(device, 2 * entries)) : void(totals_.reserve_zeroed(device, entries));

  reduced_bytes_ = exact ? bytes_of<std::int64_t>(2 * entries) : bytes_of<double>(entries);

  Index unflushed = 0;
  const auto flush = [&] {
    exact ? flush_exact(device, parts, part_count, rows, limbs_.data())
          : flush_rounded(device, parts, part_count, rows, totals_.data());
    unflushed = 0;
  };
  const auto make_room = [&](Index pixels) {
    if (unflushed + pixels > max_pixels_between_flushes) flush();
    unflushed += pixels;
  };
  scene.select_stored(bands, centre);
  if (exact && IntegerGram::suits(device, scene.cube().layout.type)) {
    scene.for_each_stored("statistics", max_pixels_between_flushes, [&](const StoredPixels& pixels) {
      make_room(pixels.count);
      integer_gram_.add(pixels, parts, device.threads());
    });
  } else {
    scene.for_each_chunk("statistics", [&](const Chunk& chunk, Index /*first*/) {
      make_room(chunk.pixels);
      scene.blas.add_gram({chunk.values, rows, chunk.pixels, chunk.stride}, parts);
    });
  }
  flush();

  const auto& cube = scene.cube();
  return with_gains(exact ? from_sums(bands, centre, cube.scale, from_limbs(scene.reducer.sum(limbs_, scene.timers())))
                          : from_sums(bands, centre, cube.scale, scene.reducer.sum(totals_, scene.timers())),
                    cube);
}

}  // namespace tessera::hsi
