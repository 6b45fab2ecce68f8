#include "stereo/tone_curve.hpp"

#include <algorithm>
#include <cmath>

namespace tessera::stereo {
namespace {

template <class Sample>
Sample luma_at(std::span<const Sample> samples, int channels, std::size_t pixel) {
  if (channels == 1) return samples[pixel];
  const Sample* colour = &samples[3 * pixel];
  if constexpr (std::is_floating_point_v<Sample>) {
    return 0.299F * colour[0] + 0.587F * colour[1] + 0.114F * colour[2];
  } else {
    return (299U * colour[0] + 587U * colour[1] + 114U * colour[2] + 500) / 1000;
  }
}

/// The distinct ones of 257 even quantiles, from a sample of the pixels.
std::vector<float> quantiles_of(std::span<const Image> images) {
  constexpr std::uint32_t samples_per_image = 4096;
  std::vector<float> values;
  for (const auto& image : images) {
    const auto& [size, channels, type] = image.layout;
    for (std::uint32_t sample = 0; sample < samples_per_image; ++sample) {
      // Steps of the golden ratio fall on all columns, whatever the width.
      const std::uint32_t fraction = sample * 2654435769U;
      const auto pixel = static_cast<std::size_t>(fraction * size.pixels() >> 32);
      const float value = is_floating(type) ? luma_at(image.samples<float>(), channels, pixel)
                                            : luma_at(image.samples<std::uint16_t>(), channels, pixel);
      if (std::isfinite(value)) values.push_back(value);
    }
  }
  std::ranges::sort(values);
  constexpr std::size_t intervals = 256;
  std::vector<float> quantiles;
  for (std::size_t knot = 0; knot <= intervals && !values.empty(); ++knot) {
    const float value = values[knot * (values.size() - 1) / intervals];
    if (quantiles.empty() || value > quantiles.back()) quantiles.push_back(value);
  }
  return quantiles;
}

/// The distance of each knot from the first, where no interval counts for more than four typical ones.
std::vector<double> distances_without_gaps(const std::vector<float>& knots) {
  std::vector<double> widths;
  for (std::size_t knot = 1; knot < knots.size(); ++knot) widths.push_back(double{knots[knot]} - knots[knot - 1]);
  auto sorted = widths;
  std::ranges::sort(sorted);
  const double max_width = 4 * sorted[sorted.size() / 2];
  std::vector<double> distances = {0};
  for (const double width : widths) distances.push_back(distances.back() + std::min(width, max_width));
  return distances;
}

}  // namespace

ToneCurve::ToneCurve(std::span<const Image> images) {
  for (const auto& image : images) scale_ = std::max(scale_, full_scale(image));
  const bool is_whole = !is_floating(images.front().layout.type);
  if (is_whole && scale_ == 256) return;
  auto knots = quantiles_of(images);
  if (knots.size() < 2) return;
  levels_ = distances_without_gaps(knots);
  const double span = levels_.back();
  constexpr double enough_levels = 112;
  if (knots.front() >= 0 && span * 256 / scale_ >= enough_levels) return;

  knots_ = std::move(knots);
  // Whole numbers that fit a byte gain nothing from being spread, and their noise would pass for texture.
  const double gain = std::min(255 / span, is_whole ? 1.0 : INFINITY);
  for (double& level : levels_) level *= gain;
  const auto whole_values = is_whole ? static_cast<Index>(knots_.back() - knots_.front()) + 1 : 0;
  for (Index step = 0; step < whole_values; ++step) table_.push_back(level_of(knots_.front() + step));
}

std::uint8_t ToneCurve::level_of(float value) const {
  if (!(value > knots_.front())) return 0;
  value = std::min(value, knots_.back());
  const auto above = std::ranges::lower_bound(knots_, value) - knots_.begin();
  const double share = (double{value} - knots_[above - 1]) / (double{knots_[above]} - knots_[above - 1]);
  return static_cast<std::uint8_t>(std::lround(std::lerp(levels_[above - 1], levels_[above], share)));
}

void ToneCurve::apply(const Image& image, std::span<std::uint8_t> grey) const {
  if (knots_.empty()) return to_grey(image, scale_, grey);
  const int channels = image.layout.channels;
  if (table_.empty()) {
    const auto samples = image.samples<float>();
    for (std::size_t pixel = 0; pixel < grey.size(); ++pixel) grey[pixel] = level_of(luma_at(samples, channels, pixel));
    return;
  }
  const auto samples = image.samples<std::uint16_t>();
  const auto first = static_cast<Index>(knots_.front());
  for (std::size_t pixel = 0; pixel < grey.size(); ++pixel) {
    grey[pixel] = table_[std::clamp<Index>(luma_at(samples, channels, pixel) - first, 0, std::ssize(table_) - 1)];
  }
}

}  // namespace tessera::stereo
