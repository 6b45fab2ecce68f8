#include "hsi/subspace.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tessera::hsi {
namespace {

/// Keeps the estimate finite for a scene with no noise, or with no signal.
constexpr double min_power_share = 1e-15;

double sum_from(const std::vector<double>& values, Index first) {
  return std::accumulate(values.begin() + first, values.end(), 0.0);
}

}  // namespace

Subspace signal_subspace(const Moments& moments, const Eigensystems& eigen, Index endmembers, Projection projection) {
  const Index bands = std::ssize(moments.bands);
  const auto pixels = static_cast<double>(moments.pixels);
  const auto lost_by_components = [&](Index count) {
    return sum_from(eigen.covariance.values(), count) * (pixels - 1) / pixels;
  };
  const double power = sum_from(eigen.correlation.values(), 0);
  const double noise = std::max(lost_by_components(endmembers), min_power_share * power);
  const double signal = power - noise - power * static_cast<double>(endmembers) / static_cast<double>(bands);

  Subspace subspace;
  // With as many endmembers as bands nothing is left to measure the noise by, and the formula gives 0 / 0.
  const double ratio = (endmembers == bands ? power : std::max(signal, min_power_share * power)) / noise;
  subspace.snr_db = 10 * std::log10(ratio);
  // Pixels that have had their mean removed cannot be divided by their product with it.
  const bool has_mean = dot(moments.mean, moments.mean) > 1e-3 * power;
  subspace.divides = projection == Projection::by_snr && has_mean &&
                     subspace.snr_db > 15 + 10 * std::log10(static_cast<double>(endmembers));
  subspace.projective = subspace.divides || projection == Projection::plain;

  const auto axes = subspace.projective ? eigen.correlation.leading_vectors(endmembers)
                                        : eigen.covariance.leading_vectors(endmembers - 1);
  subspace.projection = Matrix(endmembers + 1, bands);
  subspace.reconstruction = Matrix(endmembers, bands);
  std::ranges::copy(axes.values(), subspace.projection.values().begin());
  std::ranges::copy(axes.values(), subspace.reconstruction.values().begin());
  if (!subspace.projective) {
    subspace.centre = moments.mean;
    std::ranges::copy(moments.mean, subspace.reconstruction.row(endmembers - 1).begin());
    subspace.lost_power = std::max(0.0, lost_by_components(endmembers - 1));
    return subspace;
  }

  subspace.centre.assign(bands, 0);
  subspace.lost_power = std::max(0.0, sum_from(eigen.correlation.values(), endmembers));
  if (!subspace.divides) return subspace;
  const auto divisor = subspace.projection.row(endmembers);
  for (Index axis = 0; axis < endmembers; ++axis) {
    const double coordinate = dot(axes.row(axis), moments.mean);
    for (Index band = 0; band < bands; ++band) divisor[band] += coordinate * axes(axis, band);
  }
  const double of_mean = dot(divisor, moments.mean);
  for (double& weight : divisor) weight /= of_mean;
  return subspace;
}

void share_subspace(Team& team, Subspace& subspace) {
  team.broadcast(std::span(&subspace.projective, 1));
  team.broadcast(std::span(&subspace.divides, 1));
  team.broadcast(std::span(subspace.centre));
  team.broadcast(subspace.projection.values());
  team.broadcast(subspace.reconstruction.values());
}

}  // namespace tessera::hsi
