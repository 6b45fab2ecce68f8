#pragma once

#include <vector>

#include "hsi/noise.hpp"
#include "linalg/dense.hpp"

namespace tessera::hsi {

/// The two decompositions that HFC compares and VCA projects on.
struct Eigensystems {
  linalg::SymmetricEigen covariance;
  linalg::SymmetricEigen correlation;

  /// How many dimensions the pixels span, rounding error aside.
  [[nodiscard]] Index rank() const;
};

Eigensystems decompose(const Moments& moments);

/// Harsanyi, Farrand and Chang's test, for each false-alarm rate.
std::vector<Index> count_by_hfc(const Eigensystems& eigen, Index pixels, const std::vector<double>& false_alarms);

/// The same test after each band is divided by its noise.
std::vector<Index> count_by_nwhfc(const Moments& moments, const BandNoise& noise,
                                  const std::vector<double>& false_alarms);

/// Bioucas-Dias and Nascimento's HySime, computed from the moments alone.
Index count_by_hysime(const Moments& moments, const BandNoise& noise);

}  // namespace tessera::hsi
