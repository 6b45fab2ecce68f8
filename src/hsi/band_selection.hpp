#pragma once

#include <vector>

#include "base/matrix.hpp"

namespace tessera::hsi {

/// `count` bands in the order of `ranking`, skipping each that repeats one before it.
///
/// The best bands under any criterion are neighbours, which say the same thing. A band repeats another if their signals
/// correlate more closely than a bound, which is the tightest that still lets `count` through.
std::vector<Index> distinct_bands(const std::vector<Index>& ranking, const Matrix& covariance, Index count);

}  // namespace tessera::hsi
