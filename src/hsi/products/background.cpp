#include "hsi/products/background.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "hsi/noise.hpp"
#include "hsi/pool.hpp"
#include "linalg/dense.hpp"

namespace tessera::hsi {
namespace {

Matrix submatrix(const Matrix& symmetric, const std::vector<Index>& kept) {
  return symmetric.select_rows(kept).select_columns(kept);
}

/// The squares of a column of the whitening add up to the inverse of the variance that the other bands leave of it.
bool are_all_independent(const Matrix& covariance, const Matrix& whitening) {
  std::vector<double> precisions(covariance.rows());
  for (Index row = 0; row < whitening.rows(); ++row) {
    for (Index band = 0; band <= row; ++band) precisions[band] += whitening(row, band) * whitening(row, band);
  }
  return std::ranges::all_of(first_indices(covariance.rows()), [&](Index band) {
    return precisions[band] * covariance(band, band) * min_noise_share < 1;
  });
}

}  // namespace

void Background::keep(const std::vector<Index>& kept) {
  moments = on_bands(moments, kept);
  if (noise) noise = submatrix(*noise, kept);
  if (resampling) {
    resampling = resampling->select_rows(kept);
  } else {
    cube_bands = select(cube_bands, kept);
  }
}

void Background::keep_only(const std::vector<Index>& bands) {
  auto kept = first_indices(std::ssize(moments.bands));
  std::erase_if(kept, [&](Index i) { return !std::ranges::binary_search(bands, moments.bands[i]); });
  keep(kept);
}

void Background::resample_from(const Cube& cube, const std::vector<Index>& bands, const Cube& grid) {
  const GridMap map(cube, bands, grid);
  keep_only(map.bands);
  std::vector<Index> columns;
  for (const Index band : moments.bands)
    columns.push_back(std::ranges::lower_bound(map.bands, band) - map.bands.begin());
  resampling = map.weights.select_columns(columns).transposed();
  cube_bands = bands;
}

Matrix Background::whiten(Team& team, const Matrix& covariance) {
  auto whitening = linalg::inverse_cholesky_factor(covariance);
  if (team.min(whitening && are_all_independent(covariance, *whitening) ? 1 : 0) == 1) return std::move(*whitening);

  auto kept = first_indices(covariance.rows());
  std::erase_if(kept, [&](Index band) { return !(covariance(band, band) > 0); });
  if (kept.empty()) return {};
  kept = select(kept, estimate_noise(submatrix(covariance, kept)).independent);
  team.broadcast_resized(kept);
  whitening = linalg::inverse_cholesky_factor(submatrix(covariance, kept));
  require(whitening.has_value(), "the independent bands have a singular covariance");
  const auto before = moments.bands;
  keep(kept);
  std::ranges::set_difference(before, moments.bands, std::back_inserter(dependent));
  return std::move(*whitening);
}

Matrix Background::on_cube(const Matrix& weights, bool centres) const {
  const auto of_cube = resampling ? linalg::multiply(weights, *resampling) : weights;
  Matrix affine(weights.rows(), of_cube.columns() + 1);
  for (Index row = 0; row < weights.rows(); ++row) {
    std::ranges::copy(of_cube.row(row), affine.row(row).begin());
    if (centres) affine.row(row).back() = -dot(weights.row(row), moments.mean);
  }
  return affine;
}

Matrix Background::from_cube(const Matrix& spectra) const {
  auto own = spectra.select_columns(cube_bands);
  return resampling ? linalg::multiply(own, resampling->transposed()) : own;
}

bool needs_resampling(const Cube& cube, const Cube& grid) {
  if (!cube.wavelengths.empty() && !grid.wavelengths.empty()) return !grid_difference(cube, grid).empty();
  if (cube.layout.bands == grid.layout.bands) return false;
  throw InputError(fmt::format("{} has {} bands and {} has {}, and only wavelengths on both sides could match them",
                               cube.name, cube.layout.bands, grid.name, grid.layout.bands));
}

void refuse_other_units(const Cube& cube, const Matrix& sample, const Cube& grid, const Moments& moments) {
  if (sample.rows() == 0) return;
  const auto bands = sample.transposed();
  double own = 0;
  for (Index band = 0; band < bands.rows(); ++band)
    own = std::max(own, std::sqrt(dot(bands.row(band), bands.row(band)) / static_cast<double>(bands.columns())));
  if (!are_on_other_scales(own, brightness(moments))) return;
  throw InputError(
      fmt::format("{} is on another scale than {}: their bright values are about {:.3g} and {:.3g}; give the --scale "
                  "that brings the cube to the background's",
                  cube.name, grid.name, own, brightness(moments)));
}

}  // namespace tessera::hsi
