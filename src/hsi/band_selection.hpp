#pragma once

#include <vector>

#include "base/matrix.hpp"

namespace tessera::hsi {

/// `count` bands in the order of `ranking`, skipping each that repeats one before it.
///
/// The best bands under any criterion are neighbours, which say the same thing. So each band that is kept stands for
/// an equal share of them all: those that correlate most closely with it, which are then skipped.
std::vector<Index> distinct_bands(const std::vector<Index>& ranking, const Matrix& covariance, Index count);

}  // namespace tessera::hsi
