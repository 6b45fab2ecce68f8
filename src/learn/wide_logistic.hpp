#pragma once

#include <span>

#include "learn/linear.hpp"

namespace tessera::learn {

/// The logistic regression of `train_linear`, for rows of thousands of features that are already centred. Dual
/// coordinate ascent needs about as many passes however many rows there are, where Newton's method needs more and more,
/// and it works on the rows where they lie. `targets` are 1 or -1. Thread-safe.
LinearModel train_wide_logistic(std::span<const std::span<const float>> rows, std::span<const double> targets,
                                double cost);

}  // namespace tessera::learn
