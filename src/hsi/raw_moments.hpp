#pragma once

#include <vector>

#include "base/cube.hpp"
#include "base/matrix.hpp"
#include "hsi/triangle.hpp"

namespace tessera::hsi {

__extension__ using Int128 = __int128;

/// A reflectance may pass 1, but not this.
constexpr double max_reflectance = 2;

/// In scaled units, over the pixels and bands that are used.
struct Moments {
  std::vector<Index> bands;  ///< positions in the file
  Index pixels = 0;
  std::vector<double> mean;
  Matrix covariance;  ///< divisor `pixels - 1`
  /// For a cube of small integers: the exact sums of products of stored values, by `triangle_index`. A band of ones
  /// follows the others, and gives the plain sums and the count.
  std::vector<Int128> exact_sums{};
};

/// `sums` are laid out as `Moments::exact_sums`, and are of stored values less `centre`.
template <class Sum>
Moments from_sums(const std::vector<Index>& bands, const std::vector<double>& centre, double scale,
                  std::vector<Sum> sums) {
  const Index size = std::ssize(bands);
  const Sum* const plain = &sums[triangle_index(size, 0)];
  const auto count = plain[size];
  const auto pixels = static_cast<double>(count);
  Moments moments{bands, static_cast<Index>(count), std::vector<double>(size), Matrix(size, size)};
  const double divisor = pixels * (pixels - 1) * scale * scale;
  for (Index i = 0; i < size && moments.pixels >= 2; ++i) {
    moments.mean[i] = (centre[i] + static_cast<double>(plain[i]) / pixels) / scale;
    for (Index j = 0; j <= i; ++j) {
      const auto spread = static_cast<double>(count * sums[triangle_index(i, j)] - plain[i] * plain[j]);
      moments.covariance(i, j) = moments.covariance(j, i) = spread / divisor;
    }
  }
  if constexpr (std::is_same_v<Sum, Int128>) moments.exact_sums = std::move(sums);
  return moments;
}

/// Turns what `from_sums` gives into the moments of `cube`'s values, where its bands have gains and offsets.
Moments with_gains(Moments moments, const Cube& cube);

/// Exact sums as (sum, {low, high}) limbs, which add up in 64 bits; and back.
std::vector<Index> to_limbs(const std::vector<Int128>& sums);
std::vector<Int128> from_limbs(std::span<const Index> limbs);

/// The moments of some of the bands; `kept` holds indices into `moments.bands`.
Moments on_bands(const Moments& moments, const std::vector<Index>& kept);

/// The mean of each pixel's outer product, which the field calls the correlation matrix.
Matrix correlation_matrix(const Moments& moments);

/// How many of a band's values fall in each bin of `divergence_bin`, from `first_bin` on.
struct Histogram {
  Index first_bin = 0;
  std::vector<Index> counts;
};

}  // namespace tessera::hsi
