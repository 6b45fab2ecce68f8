#include "hsi/band_screen.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "hsi/value_limits.hpp"

namespace tessera::hsi {
namespace {

/// With fewer bands, or fewer pixels beyond their number, a regression cannot tell noise from signal.
constexpr Index min_regressed_bands = 16;
constexpr Index min_spare_pixels = 30;
/// Both are ratios of standard deviations. Bands at the ends of a detector reach either one, but seldom both.
constexpr double max_noise_over_median = 8;
constexpr double min_signal_over_noise = 5;
/// The correction multiplies a band's noise too, which tells its spike from a material's own peak.
constexpr double min_spike_noise_over_median = 2;

std::vector<double> noise_deviations(const Moments& moments, const BandNoise& noise) {
  std::vector<double> deviations;
  for (std::size_t i = 0; i < noise.snr.size(); ++i)
    deviations.push_back(std::sqrt(moments.covariance(noise.independent[i], noise.independent[i]) / noise.snr[i]));
  return deviations;
}

/// A regression on nearly as many bands as pixels fits much of the noise too, and leaves this share of its variance.
double unfitted_share(const Moments& moments, const BandNoise& noise) {
  return 1 - static_cast<double>(noise.independent.size()) / static_cast<double>(moments.pixels);
}

/// An atmospheric correction that took out too much water vapour leaves a peak in every pixel.
bool is_vapour_spike(const Moments& moments, Index band, const std::vector<double>& wavelengths_nm) {
  constexpr Index neighbours = 3;
  constexpr double min_height = 1.1;
  if (wavelengths_nm.empty()) return false;
  const double nm = wavelengths_nm[moments.bands[band]];
  const auto& mean = moments.mean;
  const double around = quantile({mean.begin() + std::max<Index>(0, band - neighbours),
                                  mean.begin() + std::min(std::ssize(mean), band + neighbours + 1)},
                                 0.5);
  return around > 0 && mean[band] > min_height * around && is_in_vapour_band(nm);
}

}  // namespace

bool is_in_vapour_band(double nm) {
  constexpr std::array<std::pair<double, double>, 4> vapour_bands_nm = {
      {{900, 980}, {1100, 1170}, {1320, 1500}, {1780, 1990}}};
  return std::ranges::any_of(vapour_bands_nm,
                             [&](const auto& range) { return nm >= range.first && nm <= range.second; });
}

std::vector<Index> often_missing_bands(const std::vector<Index>& bands, const ScreenTally& tally) {
  if (tally.partial == 0) return {};
  auto worst_first = bands;
  std::ranges::stable_sort(worst_first, std::greater{}, [&](Index band) { return tally.lacking[band]; });
  const auto all_gaps = static_cast<double>(std::reduce(tally.lacking.begin(), tally.lacking.end()));
  double gaps = all_gaps;
  double max_values = 0;
  Index dropped = 0;
  for (Index count = 0; count < std::ssize(bands); ++count) {
    // The pixels that still lack a band: those that lack the next worst, or their share of the gaps that remain.
    const auto lacking = static_cast<double>(tally.lacking[worst_first[count]]);
    const double lost = std::max(lacking, static_cast<double>(tally.partial) * gaps / all_gaps);
    const double values =
        static_cast<double>(std::ssize(bands) - count) * (static_cast<double>(tally.whole + tally.partial) - lost);
    if (values > max_values) {
      max_values = values;
      dropped = count;
    }
    gaps -= lacking;
  }
  worst_first.resize(dropped);
  std::ranges::sort(worst_first);
  return worst_first;
}

std::vector<Index> noise_bands(const Moments& moments, const BandNoise& noise, const Cube& cube) {
  const Index bands = std::ssize(moments.bands);
  if (bands < min_regressed_bands || moments.pixels < bands + min_spare_pixels) return {};
  if (2 * std::ssize(noise.independent) < bands) return {};
  const auto deviations = noise_deviations(moments, noise);
  const double median = quantile(deviations, 0.5);
  const auto wavelengths_nm = in_nanometres(cube.wavelengths);
  std::vector<Index> noisy;
  for (std::size_t i = 0; i < deviations.size(); ++i) {
    const Index band = noise.independent[i];
    const bool is_drowned = std::sqrt(noise.snr[i] * unfitted_share(moments, noise)) < min_signal_over_noise;
    if ((deviations[i] > max_noise_over_median * median && is_drowned) ||
        (deviations[i] > min_spike_noise_over_median * median && is_vapour_spike(moments, band, wavelengths_nm))) {
      noisy.push_back(moments.bands[band]);
    }
  }
  return noisy;
}

bool is_only_rounding(const Cube& cube, const Moments& moments, const BandNoise& noise) {
  if (is_floating(cube.layout.type) || moments.pixels < std::ssize(moments.bands) + min_spare_pixels) return false;
  auto steps = noise_deviations(moments, noise);
  for (std::size_t i = 0; i < steps.size(); ++i) steps[i] /= std::abs(cube.gain(moments.bands[noise.independent[i]]));
  // Rounding gives 0.29 of a step.
  return quantile(steps, 0.5) < 0.4 * std::sqrt(unfitted_share(moments, noise));
}

bool has_noise(const Moments& moments, const BandNoise& noise, const Cube& cube) {
  return 2 * std::ssize(noise.independent) >= std::min(std::ssize(moments.bands), moments.pixels) &&
         !is_only_rounding(cube, moments, noise);
}

}  // namespace tessera::hsi
