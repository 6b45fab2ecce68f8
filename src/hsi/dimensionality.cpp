#include "hsi/dimensionality.hpp"

#include <algorithm>
#include <cmath>
#include <future>
#include <limits>
#include <numbers>

#include "base/error.hpp"

namespace tessera::hsi {
namespace {

/// The z that a standard normal variate exceeds with the given probability, by bisection.
double upper_quantile(double probability) {
  double low = -40;
  double high = 40;
  for (int step = 0; step < 64; ++step) {
    const double middle = (low + high) / 2;
    (std::erfc(middle / std::numbers::sqrt2) / 2 > probability ? low : high) = middle;
  }
  return low;
}

}  // namespace

Index Eigensystems::rank() const {
  const auto& values = correlation.values();
  const double rounding = 500 * std::numeric_limits<double>::epsilon() * values.front();
  return std::ranges::count_if(values, [&](double value) { return value > rounding; });
}

Eigensystems decompose(const Moments& moments) {
  auto correlation =
      std::async(std::launch::async, [&] { return linalg::SymmetricEigen(correlation_matrix(moments)); });
  return {linalg::SymmetricEigen(moments.covariance), correlation.get()};
}

std::vector<Index> count_by_hfc(const Eigensystems& eigen, Index pixels, const std::vector<double>& false_alarms) {
  const Index rank = eigen.rank();
  std::vector<Index> counts;
  for (const double false_alarm : false_alarms) {
    const double threshold = upper_quantile(false_alarm) * std::sqrt(2 / static_cast<double>(pixels));
    Index count = 0;
    for (Index l = 0; l < rank; ++l) {
      const double with_mean = eigen.correlation.values()[l];
      const double centred = eigen.covariance.values()[l];
      if (with_mean - centred > threshold * std::hypot(with_mean, centred)) ++count;
    }
    counts.push_back(count);
  }
  return counts;
}

std::vector<Index> count_by_nwhfc(const Moments& moments, const BandNoise& noise,
                                  const std::vector<double>& false_alarms) {
  auto whitened = on_bands(moments, noise.independent);
  const Index bands = std::ssize(whitened.bands);
  std::vector<double> factors(bands);
  for (Index l = 0; l < bands; ++l) factors[l] = std::sqrt(noise.snr[l] / whitened.covariance(l, l));
  for (Index i = 0; i < bands; ++i) {
    whitened.mean[i] *= factors[i];
    for (Index j = 0; j < bands; ++j) whitened.covariance(i, j) *= factors[i] * factors[j];
  }
  return count_by_hfc(decompose(whitened), moments.pixels, false_alarms);
}

Index count_by_hysime(const Moments& moments, const BandNoise& noise) {
  const auto correlation = correlation_matrix(on_bands(moments, noise.independent));
  const Index bands = correlation.rows();
  // The method's ridge of 1e-6 is on X X', which is `pixels` times the correlation matrix R.
  const double ridge = 1e-6 / static_cast<double>(moments.pixels);
  auto ridged = correlation;
  for (Index l = 0; l < bands; ++l) ridged(l, l) += ridge;
  const auto inverse = linalg::invert_positive_definite(std::move(ridged));
  if (!inverse) throw InputError("the bands' means dwarf their variation, so HySime cannot regress them; use hfc");

  // With Q that inverse and D its diagonal, the regressions leave the noise W = D^-1 Q X. As Q R = I - ridge * Q,
  // W X'/N = D^-1 (I - ridge * Q) and W W'/N = D^-1 (Q - ridge * Q Q) D^-1.
  const Matrix& q = *inverse;
  const auto q_squared = linalg::multiply(q, q);
  auto signal = correlation;
  std::vector<double> noise_power(bands);
  double signal_power = 0;
  for (Index i = 0; i < bands; ++i) {
    for (Index j = 0; j < bands; ++j) {
      const double noise_by_noise = (q(i, j) - ridge * q_squared(i, j)) / (q(i, i) * q(j, j));
      signal(i, j) += noise_by_noise - ((i == j ? 1 : 0) - ridge * q(i, j)) * (1 / q(i, i) + 1 / q(j, j));
      if (i == j) noise_power[i] = noise_by_noise;
    }
    signal_power += signal(i, i);
  }

  const double noise_floor = 1e-5 * signal_power / static_cast<double>(bands);
  const auto axes = linalg::SymmetricEigen(std::move(signal)).leading_vectors(bands);
  const auto axes_by_correlation = linalg::multiply(axes, correlation);
  Index count = 0;
  for (Index axis = 0; axis < bands; ++axis) {
    double noise_on_axis = noise_floor;
    for (Index l = 0; l < bands; ++l) noise_on_axis += axes(axis, l) * axes(axis, l) * noise_power[l];
    if (2 * noise_on_axis < dot(axes.row(axis), axes_by_correlation.row(axis))) ++count;
  }
  return count;
}

}  // namespace tessera::hsi
