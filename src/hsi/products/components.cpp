#include "hsi/products/components.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "hsi/noise.hpp"
#include "linalg/dense.hpp"

namespace tessera::hsi {
namespace {

/// A component with this much of its noise's variance has as much signal as noise.
constexpr double min_over_noise = 2;

/// Collective. Ranks on other processors may round otherwise, and so turn the vectors of equal eigenvalues.
Components first_ranks_components(Team& team, const linalg::SymmetricEigen& eigen, Index count, Index max_count) {
  Components found{eigen.values(), {}, {}};
  team.broadcast(std::span(&count, 1));
  if (count > max_count) {
    found.warnings.push_back(
        fmt::format("{} components were asked for, but the bands that are used give only {}", count, max_count));
  }
  found.basis = eigen.leading_vectors(std::clamp<Index>(count, 1, max_count));
  team.broadcast(found.basis.values());
  // Rounding leaves the zeros of a singular covariance on either side.
  for (double& value : found.eigenvalues) value = std::max(value, 0.0);
  return found;
}

Index count_above(const std::vector<double>& eigenvalues, double noise) {
  return std::ranges::count_if(eigenvalues, [&](double value) { return value >= min_over_noise * noise; });
}

double mean_noise_variance(const Moments& moments) {
  const auto noise = estimate_noise(moments.covariance);
  double sum = 0;
  double rounding = 0;
  for (std::size_t i = 0; i < noise.snr.size(); ++i) {
    const double variance = moments.covariance(noise.independent[i], noise.independent[i]);
    sum += variance / noise.snr[i];
    rounding += min_noise_share * variance;
  }
  // Where most bands are combinations of others there is no noise, and what a regression leaves is signal.
  if (2 * noise.snr.size() < moments.bands.size()) return rounding;
  // On nearly as many bands as pixels, it fits much of the noise too.
  const auto bands = static_cast<double>(noise.snr.size());
  return sum / bands / std::max(0.1, 1 - bands / static_cast<double>(moments.pixels));
}

}  // namespace

FilterBank Components::filters(const Background& background, bool denoises) const {
  Matrix synthesis(denoises ? loadings.columns() : 0, loadings.rows() + 1);
  for (Index band = 0; band < synthesis.rows(); ++band) {
    for (Index component = 0; component < loadings.rows(); ++component)
      synthesis(band, component) = loadings(component, band);
    synthesis.row(band).back() = background.moments.mean[band];
  }
  return {.bands = background.cube_bands, .filters = background.on_cube(basis), .synthesis = std::move(synthesis)};
}

Components principal_components(Team& team, const Background& background, std::optional<Index> count) {
  const auto& moments = background.moments;
  const linalg::SymmetricEigen eigen(moments.covariance);
  auto found =
      first_ranks_components(team, eigen, count ? *count : count_above(eigen.values(), mean_noise_variance(moments)),
                             std::ssize(moments.bands));
  found.loadings = found.basis;
  return found;
}

Components minimum_noise_fractions(Team& team, Background& background, std::optional<Index> count) {
  const auto whitening = background.whiten(team, background.noise.value());
  const Index bands = whitening.rows();
  if (bands == 0)
    throw InputError(
        "MNF takes the noise from differences between neighbours in a line, but none differ; give --method pca");
  const linalg::SymmetricEigen eigen(linalg::transform_symmetric(whitening, background.moments.covariance));
  const Index strong = count_above(eigen.values(), 1);
  constexpr auto no_signal =
      "neighbouring pixels differ as much as distant ones, so MNF cannot tell signal from noise, and its components "
      "are in no useful order; give --method pca";
  if (strong == 0 && !count) throw InputError(no_signal);
  auto found = first_ranks_components(team, eigen, count.value_or(strong), bands);
  if (strong == 0) found.warnings.emplace_back(no_signal);
  found.basis = linalg::multiply(found.basis, whitening);
  for (Index component = 0; component < found.basis.rows(); ++component) {
    const auto row = found.basis.row(component);
    const auto [lowest, highest] = std::ranges::minmax(row);
    if (-lowest > highest) std::ranges::transform(row, row.begin(), std::negate{});
  }
  found.loadings = linalg::multiply(found.basis, *background.noise);
  return found;
}

Matrix noise_from_neighbours(Scene& scene, const std::vector<Index>& bands) {
  auto covariance = scene.measure_differences(bands).covariance;
  for (double& value : covariance.values()) value /= 2;
  return covariance;
}

void set_noise_by_regression(Team& team, Background& background) {
  const auto whitening = background.whiten(team, background.moments.covariance).transposed();
  auto& noise = background.noise.emplace(whitening.rows(), whitening.rows());
  for (Index band = 0; band < noise.rows(); ++band)
    noise(band, band) = 1 / dot(whitening.row(band), whitening.row(band));
}

}  // namespace tessera::hsi
