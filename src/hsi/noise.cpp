#include "hsi/noise.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "linalg/dense.hpp"

namespace tessera::hsi {
namespace {

Matrix with_unit_diagonal(Matrix covariance) {
  std::vector<double> factors(covariance.rows());
  for (Index i = 0; i < covariance.rows(); ++i) factors[i] = 1 / std::sqrt(covariance(i, i));
  for (Index i = 0; i < covariance.rows(); ++i) {
    for (Index j = 0; j < covariance.columns(); ++j) covariance(i, j) *= factors[i] * factors[j];
    covariance(i, i) = 1;
  }
  return covariance;
}

/// Empty if the matrix is singular.
std::vector<double> diagonal_of_inverse(Matrix symmetric) {
  const auto inverse = linalg::invert_positive_definite(std::move(symmetric));
  std::vector<double> diagonal(inverse ? inverse->rows() : 0);
  for (Index i = 0; i < std::ssize(diagonal); ++i) diagonal[i] = (*inverse)(i, i);
  return diagonal;
}

}  // namespace

BandNoise estimate_noise(const Matrix& covariance) {
  const auto normalised = with_unit_diagonal(covariance);
  BandNoise noise{first_indices(covariance.rows()), diagonal_of_inverse(normalised)};
  if (!noise.snr.empty() && std::ranges::max(noise.snr) < 1 / min_noise_share) return noise;
  noise.independent = linalg::independent_rows(normalised, min_noise_share);
  noise.snr = diagonal_of_inverse(normalised.select_rows(noise.independent).select_columns(noise.independent));
  require(!noise.snr.empty(), "the independent bands have a singular covariance");
  return noise;
}

}  // namespace tessera::hsi
