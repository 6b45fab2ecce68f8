#include "stereo/range.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace tessera::stereo {
namespace {

int shrink_factor(const Work& work) {
  constexpr Index max_columns = 320;
  constexpr double max_pixels = 320 * 480;
  const auto size = work.size();
  const auto by_area = static_cast<Index>(std::ceil(std::sqrt(static_cast<double>(size.pixels()) / max_pixels)));
  const Index wanted = std::max(divide_up(size.columns, max_columns), by_area);
  return static_cast<int>(std::min({wanted, size.rows, size.columns, work.raw_size.rows, work.raw_size.columns}));
}

/// The disparity of the nearest surface, if there is any. False matches are scattered, and so have little confidence.
std::optional<float> nearest_disparity(const Maps& maps, Index pixels) {
  constexpr int min_confidence = 40;
  constexpr Index min_pixels = 10;
  std::vector<float> trusted;
  for (Index pixel = 0; pixel < pixels; ++pixel) {
    if (maps.confidence[pixel] >= min_confidence) trusted.push_back(maps.disparity[pixel]);
  }
  if (std::ssize(trusted) < min_pixels) return std::nullopt;
  std::array<float, min_pixels> greatest{};
  std::ranges::partial_sort_copy(trusted, greatest, std::greater{});
  return greatest.back();
}

}  // namespace

void RangeFinder::prepare(const Work& work) {
  factor_ = shrink_factor(work);
  first_disparity_ = work.settings.search.least;
  const auto count = divide_up(std::min<Index>(work.size().columns / 2, max_disparities), factor_) + 1;
  constexpr int speckle_pixels = 30;
  coarse_ = {.raw_size = {work.raw_size.rows / factor_, work.raw_size.columns / factor_},
             .settings = {.method = Method::census,
                          .search = {.least = first_disparity_ / factor_,
                                     .count = static_cast<int>(std::min<Index>(count, max_disparities)),
                                     .window = 7},
                          .refinement = {.left_right_check = true, .speckle_pixels = speckle_pixels}},
             .rig = work.rectifies() ? std::optional(shrunk(*work.rig, factor_)) : std::nullopt,
             .rates_confidence = true};
  matcher_.prepare(coarse_, 1, device_.threads());
}

int RangeFinder::disparities_for(const GreyPair& shrunk_pair) {
  std::vector<std::uint8_t> grey(Pairs::bytes_per_pair(shrunk_pair.size));
  const Pairs on_host{grey.data(), shrunk_pair.size, 1};
  std::ranges::copy(shrunk_pair.left, on_host.image(0, 0));
  std::ranges::copy(shrunk_pair.right, on_host.image(0, 1));
  on_host.is_readable(0) = 1;

  const auto maps_in = [&](std::byte* block) {
    Arena arena(block);
    return coarse_.carve_maps(arena, 1);
  };
  Arena sizes(nullptr);
  coarse_.carve_maps(sizes, 1);
  matcher_.match({pair_.upload(device_, grey), shrunk_pair.size, 1}, maps_in(maps_.reserve(sizes.bytes())));
  auto results = maps_.download(device_);
  device_.take_timed_seconds();
  const auto nearest = nearest_disparity(maps_in(results.data()), coarse_.size().pixels());
  if (!nearest) return min_disparities;

  // Thin parts and the edges of a slanted surface lie nearer than what the coarse pass sees of it.
  const auto needed = static_cast<Index>(*nearest + 1) * factor_ - first_disparity_;
  constexpr Index disparities_per_vector = 32;
  return static_cast<int>(
      std::clamp<Index>(round_up(needed + needed / 8, disparities_per_vector), min_disparities, max_disparities));
}

}  // namespace tessera::stereo
