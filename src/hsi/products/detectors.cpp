#include "hsi/products/detectors.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "linalg/dense.hpp"

namespace tessera::hsi {
namespace {

/// A target nearer to the mean than this many of the background's deviations is the mean, up to rounding.
constexpr double min_target_distance = 1e-4;

FilterBank angle_filters(const Background& background, Matrix spectra, const std::vector<std::string>& names) {
  const auto lengths = normalise_rows(spectra);
  for (Index target = 0; target < spectra.rows(); ++target) {
    if (!(lengths[target] > 0)) throw InputError(fmt::format("the target '{}' is 0 in every band", names[target]));
  }
  Matrix identity(spectra.columns(), spectra.columns());
  for (Index band = 0; band < identity.rows(); ++band) identity(band, band) = 1;
  return {background.cube_bands,
          background.on_cube(identity, false),
          background.on_cube(spectra, false),
          {},
          Score::angle,
          true};
}

}  // namespace

FilterBank rx_filters(Team& team, Background& background) {
  const auto whitening = background.whiten(team, background.moments.covariance);
  return {background.cube_bands, background.on_cube(whitening)};
}

FilterBank target_filters(Team& team, Background& background, Detector detector, const Targets& targets) {
  if (detector == Detector::spectral_angle)
    return angle_filters(background, background.from_cube(targets.spectra), targets.names);

  const auto whitening = background.whiten(team, background.moments.covariance);
  auto offsets = background.from_cube(targets.spectra);
  for (Index target = 0; target < offsets.rows(); ++target)
    std::ranges::transform(offsets.row(target), background.moments.mean, offsets.row(target).begin(), std::minus{});
  auto directions = linalg::multiply(offsets, whitening.transposed());
  const auto distances = normalise_rows(directions);
  const bool is_ace = detector == Detector::ace;
  for (Index target = 0; target < offsets.rows(); ++target) {
    if (!(distances[target] > min_target_distance))
      throw InputError(fmt::format("the target '{}' is the mean of the background", targets.names[target]));
    for (double& value : directions.row(target)) value /= is_ace ? 1 : distances[target];
  }
  return {.bands = background.cube_bands,
          .whitening = is_ace ? background.on_cube(whitening) : Matrix(),
          .filters = background.on_cube(linalg::multiply(directions, whitening)),
          .score = is_ace ? Score::squared_cosine : Score::linear,
          .marks_best = true};
}

std::vector<Index> remove_partial_spectra(const Matrix& spectra, std::vector<Index>& rows) {
  const auto values_of = [&](Index row) {
    return std::ranges::count_if(spectra.row(row), [](double value) { return !std::isnan(value); });
  };
  Index fullest = 0;
  for (const Index row : rows) fullest = std::max<Index>(fullest, values_of(row));
  const auto end =
      std::stable_partition(rows.begin(), rows.end(), [&](Index row) { return 4 * values_of(row) >= 3 * fullest; });
  std::vector<Index> partial(end, rows.end());
  rows.erase(end, rows.end());
  return partial;
}

double library_divisor(const Matrix& spectra, const Moments& background) {
  // Snow is that much brighter than a lake, so up to here a difference may be real.
  constexpr double max_natural_ratio = 30;
  constexpr double max_rescaled_ratio = 5;

  const auto bands = static_cast<double>(spectra.columns());
  std::vector<double> levels;
  for (Index row = 0; row < spectra.rows(); ++row) {
    const double level = std::sqrt(dot(spectra.row(row), spectra.row(row)) / bands);
    if (!std::isnan(level)) levels.push_back(level);
  }
  std::ranges::sort(levels);
  const double level = levels[levels.size() / 2];
  double square = dot(background.mean, background.mean);
  for (Index band = 0; band < spectra.columns(); ++band) square += background.covariance(band, band);
  const double scene_level = std::sqrt(square / bands);
  const auto is_within = [&](double divisor, double max_ratio) {
    return std::abs(std::log(level / divisor / scene_level)) < std::log(max_ratio);
  };
  if (level == 0 || is_within(1, max_natural_ratio) || std::max(level, scene_level) < max_reflectance) return 1;
  for (const double divisor : {1e-4, 1e-2, 1e2, 1e4}) {
    if (is_within(divisor, max_rescaled_ratio)) return divisor;
  }
  throw InputError(
      fmt::format("its values are about {:.3g}, and the cube's about {:.3g}; say with --library-scale what to divide "
                  "them by, or give --method sam, to which scale does not matter",
                  level, scene_level));
}

}  // namespace tessera::hsi
