#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "base/portable.hpp"

namespace tessera::learn {

/// Replaces logits by probabilities.
inline void softmax(std::span<float> values) {
  const float greatest = std::ranges::max(values);
  float total = 0;
  for (float& value : values) total += value = std::exp(value - greatest);
  for (float& value : values) value /= total;
}

/// The first of the greatest.
template <class Values>
Index best_of(const Values& values) {
  return std::ranges::max_element(values) - values.begin();
}

/// The cross-entropy of a probability that may have underflowed.
inline double loss_of(float probability) { return -std::log(std::max(probability, 1e-30F)); }

}  // namespace tessera::learn
