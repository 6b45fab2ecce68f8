#include "hsi/plumes/noise.hpp"

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "hsi/plumes/kernels.hpp"
#include "linalg/dense.hpp"

namespace tessera::hsi::plumes {
namespace {

/// The square of each value's residual in a regression on the other bands, scaled to estimate the variance of its
/// noise, as (band, pixel). NaN for a band that is constant or dependent.
Matrix squared_residuals(const Matrix& sample) {
  const auto pixels = static_cast<double>(sample.rows());
  auto centred = sample.transposed();
  for (Index band = 0; band < centred.rows(); ++band) {
    const auto row = centred.row(band);
    double mean = 0;
    for (const double value : row) mean += value;
    for (double& value : row) value -= mean / pixels;
  }
  std::vector<double> lengths(centred.rows());
  for (Index band = 0; band < centred.rows(); ++band) {
    lengths[band] = std::sqrt(dot(centred.row(band), centred.row(band)));
    for (double& value : centred.row(band)) value = lengths[band] > 0 ? value / lengths[band] : 0;
  }
  const auto correlation = linalg::multiply(centred, centred.transposed());
  const auto kept = linalg::independent_rows(correlation, min_pivot);
  Matrix squares(centred.rows(), centred.columns());
  std::ranges::fill(squares.values(), NAN);
  if (kept.empty()) return squares;
  const auto inverse = linalg::invert_positive_definite(correlation.select_rows(kept).select_columns(kept));
  if (!inverse) return squares;

  const auto& precision = *inverse;
  const auto scaled = linalg::multiply(precision, centred.select_rows(kept));
  const double freedom = (pixels - static_cast<double>(kept.size())) / pixels;
  for (Index i = 0; i < std::ssize(kept); ++i) {
    // A residual holds the other bands' noise too, by the sum of the squared partial correlations. That sum has a part
    // from chance, and the fit takes the same share of the noise away.
    double partials = 0;
    for (Index j = 0; j < std::ssize(kept); ++j)
      partials += precision(i, j) * precision(i, j) / (precision(i, i) * precision(j, j));
    const double factor = std::pow(lengths[kept[i]] / precision(i, i), 2) / freedom / std::max(1.0, partials * freedom);
    for (Index pixel = 0; pixel < sample.rows(); ++pixel)
      squares(kept[i], pixel) = factor * scaled(i, pixel) * scaled(i, pixel);
  }
  return squares;
}

/// A line through squared residuals against the signal, with no negative part. Their spread grows with their mean, so
/// each round weighs them by the line before.
BandNoiseModel fit_noise(const std::vector<std::pair<double, double>>& points) {
  constexpr int rounds = 4;
  constexpr double max_ratio = 16;  // of a square to the line: a spike is no noise
  BandNoiseModel model;
  for (int round = 0; round < rounds && !points.empty(); ++round) {
    double total = 0;
    double x = 0;
    double y = 0;
    double xx = 0;
    double xy = 0;
    for (const auto& [signal, square] : points) {
      const double expected = round == 0 ? 1 : model.floor + model.slope * signal;
      const double weight = 1 / (expected * expected);
      const double held = round == 0 ? square : std::min(square, max_ratio * expected);
      total += weight;
      x += weight * signal;
      y += weight * held;
      xx += weight * signal * signal;
      xy += weight * signal * held;
    }
    if (!(y > 0)) return {};
    // Some floor stays, so that the darkest pixels do not get all the weight.
    const double max_slope = x > 0 ? 0.99 * y / x : 0;
    const double spread = total * xx - x * x;
    model.slope = spread > 0 ? std::clamp((total * xy - x * y) / spread, 0.0, max_slope) : 0;
    model.floor = (y - model.slope * x) / total;
  }
  return model;
}

}  // namespace

std::optional<std::vector<BandNoiseModel>> estimate_noise(std::vector<Matrix> samples, Workers& workers) {
  const Index bands = samples.front().columns();
  const auto is_short = [&](const Matrix& sample) { return sample.rows() < bands + bands / 2 + 2; };
  if (std::ranges::all_of(samples, is_short)) {
    Index pixels = 0;
    for (const auto& sample : samples) pixels += sample.rows();
    Matrix all(pixels, bands);
    for (auto next = all.values().begin(); const auto& sample : samples)
      next = std::ranges::copy(sample.values(), next).out;
    samples = {std::move(all)};
  }
  std::erase_if(samples, is_short);
  if (samples.empty()) return std::nullopt;

  std::vector<Matrix> squares(samples.size());
  run_each(workers, std::ssize(samples), [&](Index i) { squares[i] = squared_residuals(samples[i]); });
  std::vector<BandNoiseModel> models(bands);
  run_each(workers, bands, [&](Index band) {
    std::vector<std::pair<double, double>> points;
    for (std::size_t i = 0; i < samples.size(); ++i) {
      for (Index pixel = 0; pixel < samples[i].rows() && !std::isnan(squares[i](band, 0)); ++pixel)
        points.emplace_back(std::max(samples[i](pixel, band), 0.0), squares[i](band, pixel));
    }
    models[band] = fit_noise(points);
  });
  return models;
}

}  // namespace tessera::hsi::plumes
