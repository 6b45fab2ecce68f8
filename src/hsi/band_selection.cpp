#include "hsi/band_selection.hpp"

#include <algorithm>
#include <cmath>

#include "hsi/noise.hpp"

namespace tessera::hsi {

std::vector<Index> distinct_bands(const std::vector<Index>& ranking, const Matrix& covariance, Index count) {
  if (count >= std::ssize(ranking)) return ranking;
  // Noise lowers a band's correlation with all others, and must not make it look distinct.
  std::vector<double> signal(covariance.rows());
  for (Index band = 0; band < covariance.rows(); ++band) signal[band] = covariance(band, band);
  const auto noise = estimate_noise(covariance);
  for (std::size_t i = 0; i < noise.snr.size(); ++i)
    signal[noise.independent[i]] *= std::max(1 - 1 / noise.snr[i], 1e-6);
  const auto difference = [&](Index band, Index other) {
    return 1 - covariance(band, other) / std::sqrt(signal[band] * signal[other]);
  };

  std::vector<Index> chosen(ranking.begin(), ranking.begin() + count);
  double low = 1e-12;
  double high = 2;
  for (int step = 0; step < 20; ++step) {
    const double bound = std::sqrt(low * high);
    std::vector<Index> kept;
    for (const Index band : ranking) {
      if (std::ssize(kept) < count &&
          std::ranges::all_of(kept, [&](Index other) { return difference(band, other) > bound; }))
        kept.push_back(band);
    }
    if (std::ssize(kept) < count) {
      high = bound;
    } else {
      low = bound;
      chosen = std::move(kept);
    }
  }
  return chosen;
}

}  // namespace tessera::hsi
