#pragma once

#include <vector>

#include "hsi/raw_moments.hpp"

namespace tessera::hsi {

/// A band with less than this share of its variance left is a combination of others, up to rounding.
/// The real scene with the least noise in the tests has 3e-8.
constexpr double min_noise_share = 1e-11;

/// Each band's noise is what a regression on the other bands leaves of it. A band that the others explain entirely
/// has none to measure, and is set aside.
struct BandNoise {
  std::vector<Index> independent;  ///< indices into the moments' bands, ascending
  std::vector<double> snr;         ///< for each of those: its variance over its noise's, K[l,l] * inverse(K)[l,l]
};

BandNoise estimate_noise(const Matrix& covariance);

}  // namespace tessera::hsi
