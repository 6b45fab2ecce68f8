#include "hsi/value_limits.hpp"

#include <algorithm>
#include <cmath>

namespace tessera::hsi {
namespace {

/// These are shares of the peak of a bright pixel. Deep water peaks at a hundredth of it or more.
constexpr double floor_share = 0.1;
constexpr double faint_share = 0.002;
constexpr double cut_share = 0.03;
/// In coarser steps a smooth peak is level over several bands.
constexpr double min_integer_ceiling = 1000;

/// Light is positive, but for noise and a poor atmospheric correction, whose reach the sample shows.
void set_lower_limits(const Cube& cube, const Matrix& sample, const ScreenTally& tally, ValueLimits& limits) {
  std::vector<double> lows;
  std::vector<double> highs;
  std::vector<double> steps;
  for (Index pixel = 0; pixel < sample.rows(); ++pixel) {
    const auto spectrum = sample.row(pixel);
    double sum = spectrum[0];
    double low = sum;
    double high = sum;
    // The mean step from band to band is at least the deviation of the noise.
    double step = 0;
    for (std::size_t band = 1; band < spectrum.size(); ++band) {
      sum += spectrum[band];
      low = std::min(low, spectrum[band]);
      high = std::max(high, spectrum[band]);
      step += std::abs(spectrum[band] - spectrum[band - 1]);
    }
    if (sum <= 0) continue;
    lows.push_back(low * cube.scale);
    highs.push_back(high * cube.scale);
    steps.push_back(step * cube.scale / static_cast<double>(spectrum.size()));
  }
  // Values that are nearly all negative are logarithms or the like.
  if (10 * std::ssize(lows) <= sample.rows()) return;
  const double bright = quantile(highs, 0.95);
  const double floor = 3 * std::min(0.0, quantile(lows, 0.1)) - 4 * quantile(steps, 0.5) - floor_share * bright;
  if (tally.lowest < floor) limits.floor = floor;
  if (tally.faintest < faint_share * bright) limits.faint = faint_share * bright;
}

bool has_plateau(const Cube& cube, Index bands, const ScreenTally& tally) {
  return tally.plateau >= min_saturated_bands(bands) &&
         (is_floating(cube.layout.type) || tally.greatest >= min_integer_ceiling);
}

}  // namespace

double quantile(std::vector<double> values, double share) {
  const auto place = values.begin() + static_cast<Index>(share * static_cast<double>(values.size()));
  std::ranges::nth_element(values, place);
  return *place;
}

bool may_need_limits(const Cube& cube, Index bands, const ScreenTally& tally, const std::function<Matrix()>& sample) {
  ValueLimits limits;
  if (tally.lowest <= 0 && cube.gains.empty()) set_lower_limits(cube, sample(), tally, limits);
  return limits != ValueLimits{} || has_plateau(cube, bands, tally) || tally.cut_step > 0;
}

ValueLimits find_value_limits(const Cube& cube, const Moments& moments, const ScreenTally& tally,
                              const std::function<Matrix()>& sample, const std::function<bool()>& is_noisy) {
  ValueLimits limits;
  const Index bands = std::ssize(moments.bands);
  double variance = 0;
  for (Index band = 0; band < bands; ++band) variance += moments.covariance(band, band);
  const bool is_centred = dot(moments.mean, moments.mean) < 1e-6 * variance;
  if (tally.lowest <= 0 && cube.gains.empty() && !is_centred) set_lower_limits(cube, sample(), tally, limits);

  const bool is_clipped = has_plateau(cube, bands, tally);
  double bright = 0;
  for (Index band = 0; band < bands; ++band) {
    const Index position = moments.bands[band];
    const double stored = (moments.mean[band] - cube.offset(position)) / cube.gain(position);
    bright = std::max(bright, stored + std::sqrt(moments.covariance(band, band)) / std::abs(cube.gain(position)));
  }
  const bool is_cut = tally.cut_step > cut_share * bright;
  if ((is_clipped || is_cut) && is_noisy()) {
    if (is_clipped) limits.ceiling = tally.greatest;
    if (is_cut) limits.cut_step = cut_share * bright;
  }
  return limits;
}

}  // namespace tessera::hsi
