#include "hsi/raw_moments.hpp"

#include "hsi/kernels/tallies.hpp"

namespace tessera::hsi {

Moments with_gains(Moments moments, const Cube& cube) {
  if (cube.gains.empty()) return moments;
  const auto gains = select(cube.gains, moments.bands);
  for (Index i = 0; i < std::ssize(gains); ++i) {
    moments.mean[i] = moments.mean[i] * gains[i] + cube.offset(moments.bands[i]);
    for (Index j = 0; j < std::ssize(gains); ++j) moments.covariance(i, j) *= gains[i] * gains[j];
  }
  return moments;
}

std::vector<Index> to_limbs(const std::vector<Int128>& sums) {
  std::vector<Index> limbs(2 * sums.size());
  for (std::size_t i = 0; i < sums.size(); ++i) {
    limbs[2 * i] = static_cast<Index>(sums[i] & ((Int128{1} << limb_bits) - 1));
    limbs[2 * i + 1] = static_cast<Index>(sums[i] >> limb_bits);
  }
  return limbs;
}

std::vector<Int128> from_limbs(std::span<const Index> limbs) {
  std::vector<Int128> sums(limbs.size() / 2);
  for (std::size_t i = 0; i < sums.size(); ++i)
    sums[i] = Int128{limbs[2 * i + 1]} * (Int128{1} << limb_bits) + limbs[2 * i];
  return sums;
}

Moments on_bands(const Moments& moments, const std::vector<Index>& kept) {
  if (kept == first_indices(std::ssize(moments.bands))) return moments;
  Moments some{select(moments.bands, kept), moments.pixels, select(moments.mean, kept),
               moments.covariance.select_rows(kept).select_columns(kept)};
  if (moments.exact_sums.empty()) return some;
  auto rows = kept;
  rows.push_back(std::ssize(moments.bands));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j)
      some.exact_sums.push_back(moments.exact_sums[triangle_index(rows[i], rows[j])]);
  }
  return some;
}

Matrix correlation_matrix(const Moments& moments) {
  const auto pixels = static_cast<double>(moments.pixels);
  Matrix correlation = moments.covariance;
  for (Index i = 0; i < correlation.rows(); ++i) {
    for (Index j = 0; j < correlation.columns(); ++j) {
      correlation(i, j) = correlation(i, j) * ((pixels - 1) / pixels) + moments.mean[i] * moments.mean[j];
    }
  }
  return correlation;
}

}  // namespace tessera::hsi
