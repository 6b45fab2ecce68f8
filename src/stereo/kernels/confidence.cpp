#include "stereo/kernels/confidence.hpp"

#include "stereo/kernels/for_each_pixel.hpp"

namespace tessera::stereo {

void rate_confidence(engine::Device& device, const Pairs& pairs, const Level* levels, std::uint8_t* confidence) {
  if (engine::runs_simd_twin(device)) return simd::rate_confidence(pairs, levels, confidence, device.threads());
  const auto rows = static_cast<int>(pairs.size.rows);
  const auto columns = static_cast<int>(pairs.size.columns);
  for_each_pixel(
      device, "stereo::confidence", pairs.frames, pairs.size, KOKKOS_LAMBDA(Pixel pixel) {
        const int own = levels[pixel.index];
        if (own == no_level || pairs.is_readable(pixel.frame) == 0) {
          confidence[pixel.index] = 0;
          return;
        }
        int agreeing = 0;
        int texture = 0;
        for (int dy = -confidence_reach; dy <= confidence_reach; dy += confidence_step) {
          const int y = clamped(pixel.y + dy, rows);
          const std::uint8_t* greys = pairs.image(pixel.frame, 0) + y * columns;
          const Level* row = levels + (pixel.frame * rows + y) * columns;
          for (int x = pixel.x - confidence_reach; x <= pixel.x + confidence_reach; x += confidence_step) {
            const int level = row[clamped(x, columns)];
            agreeing += level != no_level && distance_between(level, own) <= agreement_tolerance(dy) ? 1 : 0;
            const int step = distance_between(greys[clamped(x - 1, columns)], greys[clamped(x + 1, columns)]);
            texture += min_of(step, max_sample_texture);
          }
        }
        confidence[pixel.index] = confidence_of(agreeing, texture);
      });
}

}  // namespace tessera::stereo
