#include "stereo/range.hpp"

#include <algorithm>
#include <cmath>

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
std::optional<float> nearest_disparity(const float* disparity, const std::uint8_t* confidence, Index pixels) {
  constexpr int min_confidence = 40;
  constexpr float none = -INFINITY;
  // A surface needs this many pixels.
  std::array<float, 10> greatest{};
  greatest.fill(none);
  for (Index pixel = 0; pixel < pixels; ++pixel) {
    if (!(disparity[pixel] > greatest.front()) || confidence[pixel] < min_confidence) continue;
    greatest.front() = disparity[pixel];
    std::ranges::sort(greatest);
  }
  return greatest.front() == none ? std::nullopt : std::optional(greatest.front());
}

}  // namespace

void RangeFinder::prepare(const Work& work, Index batch_pairs) {
  factor_ = shrink_factor(work);
  first_disparity_ = work.settings.search.first;
  const auto count = divide_up(std::min<Index>(work.size().columns / 2, max_disparities), factor_) + 1;
  constexpr int speckle_pixels = 30;
  coarse_ = {.raw_size = {work.raw_size.rows / factor_, work.raw_size.columns / factor_},
             .settings = {.method = Method::census,
                          .search = {.first = first_disparity_ / factor_,
                                     .count = static_cast<int>(std::min<Index>(count, max_disparities)),
                                     .window = 7},
                          .refinement = {.left_right_check = true, .speckle_pixels = speckle_pixels}},
             .rig = work.rectifies() ? std::optional(shrunk(*work.rig, factor_)) : std::nullopt,
             .rates_confidence = true};
  matcher_.prepare(coarse_, batch_pairs, device_.threads());
}

int RangeFinder::disparities_for(const engine::Batch<GreyPair>& batch) {
  const Index frames = std::ssize(batch);
  std::vector<std::uint8_t> grey(frames * Pairs::bytes_per_pair(coarse_.raw_size));
  const Pairs on_host{grey.data(), coarse_.raw_size, frames};
  for (Index frame = 0; frame < frames; ++frame) {
    std::ranges::copy(batch[frame].item.left, on_host.image(frame, 0));
    std::ranges::copy(batch[frame].item.right, on_host.image(frame, 1));
    on_host.is_readable(frame) = 1;
  }

  matcher_.match({pairs_.upload(device_, grey), coarse_.raw_size, frames},
                 coarse_.maps_in(maps_.reserve(coarse_.maps_bytes(frames)), frames));
  auto results = maps_.download(device_);
  device_.take_timed_seconds();

  const auto maps = coarse_.maps_in(results.data(), frames);
  const Index pixels = coarse_.size().pixels();
  std::optional<float> nearest;
  for (Index first = 0; first < frames * pixels; first += pixels) {
    nearest = std::max(nearest, nearest_disparity(&maps.disparity[first], &maps.confidence[first], pixels));
  }
  if (!nearest) return min_disparities;

  // Thin parts and the edges of a slanted surface lie nearer than what the coarse pass sees of it.
  const auto needed = static_cast<Index>(*nearest + 1) * factor_ - first_disparity_;
  constexpr Index disparities_per_vector = 32;
  return static_cast<int>(
      std::clamp<Index>(round_up(needed + needed / 8, disparities_per_vector), min_disparities, max_disparities));
}

}  // namespace tessera::stereo
