#include "hsi/band_selection.hpp"

#include <algorithm>
#include <cmath>

namespace tessera::hsi {

std::vector<Index> distinct_bands(const std::vector<Index>& ranking, const Matrix& covariance, Index count) {
  if (count >= std::ssize(ranking)) return ranking;
  std::vector<Index> kept;
  for (auto left = ranking; std::ssize(kept) < count;) {
    const Index share = std::ssize(left) / (count - std::ssize(kept));
    const Index best = kept.emplace_back(left.front());
    left.erase(left.begin());
    auto repeats = left;
    // Correlations that agree in single precision are tied, and the better band counts as the closer.
    std::ranges::stable_sort(repeats, std::greater{}, [&](Index band) {
      return static_cast<float>(covariance(best, band) / std::sqrt(covariance(best, best) * covariance(band, band)));
    });
    repeats.resize(share - 1);
    std::erase_if(left, [&](Index band) { return std::ranges::count(repeats, band) > 0; });
  }
  return kept;
}

}  // namespace tessera::hsi
