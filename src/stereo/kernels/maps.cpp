#include "stereo/kernels/maps.hpp"

#include <cmath>

#include "stereo/kernels/for_each_pixel.hpp"

namespace tessera::stereo {

void rectify(engine::Device& device, const Pairs& raw, const RawPlace* places, const Pairs& rectified) {
  const auto rows = static_cast<int>(raw.size.rows);
  const auto columns = static_cast<int>(raw.size.columns);
  for_each_pixel(
      device, "stereo::rectify", 2 * raw.frames, rectified.size, KOKKOS_LAMBDA(Pixel pixel) {
        constexpr int bits = RawPlace::fraction_bits;
        constexpr int one = 1 << bits;
        const int frame = pixel.frame / 2;
        const int side = pixel.frame % 2;
        const Index own = pixel.y * rectified.size.columns + pixel.x;
        if (own == 0 && side == 0) rectified.is_readable(frame) = raw.is_readable(frame);
        const auto [x, y] = places[side * rectified.size.pixels() + own];
        int grey = 0;
        if (x != RawPlace::unseen) {
          const std::uint8_t* upper = raw.image(frame, side) + (y >> bits) * columns + (x >> bits);
          const std::uint8_t* lower = upper + ((y >> bits) + 1 < rows ? columns : 0);
          const int next = (x >> bits) + 1 < columns ? 1 : 0;
          const int above = upper[0] * one + (upper[next] - upper[0]) * (x % one);
          const int below = lower[0] * one + (lower[next] - lower[0]) * (x % one);
          grey = (above * one + (below - above) * (y % one) + one * one / 2) >> (2 * bits);
        }
        rectified.image(frame, side)[own] = grey;
      });
}

void store_maps(engine::Device& device, const Pairs& pairs, const Level* levels, int min_disparity,
                const RawPlace* places, const DepthScale& scale, const Maps& maps) {
  const int min_level = min_disparity * levels_per_pixel;
  const float missing = NAN;
  for_each_pixel(
      device, "stereo::store_disparity", pairs.frames, pairs.size, KOKKOS_LAMBDA(Pixel pixel) {
        const int level = levels[pixel.index];
        const bool is_known = (level != no_level) & (pairs.is_readable(pixel.frame) != 0);
        const float disparity = static_cast<float>(min_level + level) / levels_per_pixel;
        maps.disparity[pixel.index] = is_known ? disparity : missing;
        maps.valid[pixel.index] &= is_known ? 1 : 0;
      });
  if (places == nullptr && maps.depth == nullptr && maps.left == nullptr) return;
  for_each_pixel(
      device, "stereo::store_depth", pairs.frames, pairs.size, KOKKOS_LAMBDA(Pixel pixel) {
        const Index own = pixel.y * pairs.size.columns + pixel.x;
        if (places != nullptr && places[own].x == RawPlace::unseen) {
          maps.disparity[pixel.index] = missing;
          maps.valid[pixel.index] = 0;
          if (maps.confidence != nullptr) maps.confidence[pixel.index] = 0;
        }
        if (maps.depth != nullptr) {
          const float parallax = maps.disparity[pixel.index] + scale.disparity_offset;
          maps.depth[pixel.index] = parallax > 0 ? scale.focal_times_baseline / parallax : missing;
        }
        if (maps.left != nullptr) {
          maps.left[pixel.index] = pairs.image(pixel.frame, 0)[own];
          maps.right[pixel.index] = pairs.image(pixel.frame, 1)[own];
        }
      });
}

}  // namespace tessera::stereo
