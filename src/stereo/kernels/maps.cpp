#include "stereo/kernels/maps.hpp"

#include <cmath>

#include "stereo/kernels/portable.hpp"

namespace tessera::stereo {

void rectify(engine::Device& device, const Pairs& raw_pairs, std::span<const RawPlace> raw_places, const Pairs& pairs) {
  const auto rows = static_cast<int>(raw_pairs.size.rows);
  const auto columns = static_cast<int>(raw_pairs.size.columns);
  const PairsView raw(raw_pairs);
  const PairsView rectified(pairs);
  const View<const RawPlace***> places(raw_places.data(), 2, pairs.size.rows, pairs.size.columns);
  for_each_pixel(
      device, "stereo::rectify", 2 * pairs.frames, pairs.size, KOKKOS_LAMBDA(Pixel pixel) {
        constexpr int bits = RawPlace::fraction_bits;
        constexpr int one = 1 << bits;
        const int frame = pixel.frame / 2;
        const int side = pixel.frame % 2;
        if ((pixel.x | pixel.y | side) == 0) rectified.is_readable(frame) = raw.is_readable(frame);
        const auto [x, y] = places(side, pixel.y, pixel.x);
        int grey = 0;
        if (x != RawPlace::unseen) {
          const Index upper = Index{y >> bits} * columns + (x >> bits);
          const Index lower = upper + ((y >> bits) + 1 < rows ? columns : 0);
          const int next = (x >> bits) + 1 < columns ? 1 : 0;
          const int across = x % one;
          const auto along = [&](Index left) {
            return raw(frame, side, left) * one + (raw(frame, side, left + next) - raw(frame, side, left)) * across;
          };
          const int above = along(upper);
          const int below = along(lower);
          grey = (above * one + (below - above) * (y % one) + one * one / 2) >> (2 * bits);
        }
        rectified(frame, side, pixel.y, pixel.x) = grey;
      });
}

void store_maps(engine::Device& device, const Pairs& pairs, std::span<const Level> map, int min_disparity,
                std::span<const RawPlace> raw_places, const DepthScale& scale, const Maps& maps) {
  const int min_level = min_disparity * levels_per_pixel;
  const float missing = NAN;
  const PairsView grey(pairs);
  const auto levels = view_of(map);
  const auto disparity = view_of(maps.disparity);
  const auto valid = view_of(maps.valid);
  for_each_pixel(
      device, "stereo::store_disparity", pairs.frames, pairs.size, KOKKOS_LAMBDA(Pixel pixel) {
        const int level = levels(pixel.index);
        const bool is_known = (level != no_level) & (grey.is_readable(pixel.frame) != 0);
        const float in_pixels = static_cast<float>(min_level + level) / levels_per_pixel;
        disparity(pixel.index) = is_known ? in_pixels : missing;
        valid(pixel.index) &= is_known ? 1 : 0;
      });
  if (raw_places.empty() && maps.depth.empty() && maps.left.empty()) return;
  const Index columns = pairs.size.columns;
  const auto places = view_of(raw_places);
  const auto confidence = view_of(maps.confidence);
  const auto depth = view_of(maps.depth);
  const auto left = view_of(maps.left);
  const auto right = view_of(maps.right);
  for_each_pixel(
      device, "stereo::store_depth", pairs.frames, pairs.size, KOKKOS_LAMBDA(Pixel pixel) {
        if (places.extent(0) > 0 && places(pixel.y * columns + pixel.x).x == RawPlace::unseen) {
          disparity(pixel.index) = missing;
          valid(pixel.index) = 0;
          if (confidence.extent(0) > 0) confidence(pixel.index) = 0;
        }
        if (depth.extent(0) > 0) {
          const float parallax = disparity(pixel.index) + scale.disparity_offset;
          depth(pixel.index) = parallax > 0 ? scale.focal_times_baseline / parallax : missing;
        }
        if (left.extent(0) > 0) {
          left(pixel.index) = grey(pixel.frame, 0, pixel.y, pixel.x);
          right(pixel.index) = grey(pixel.frame, 1, pixel.y, pixel.x);
        }
      });
}

}  // namespace tessera::stereo
