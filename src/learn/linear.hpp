#pragma once

#include <span>
#include <vector>

#include "base/portable.hpp"

namespace tessera::learn {

/// The first two classify, with targets of 1 and -1; the last is support vector regression.
enum class Loss { squared_hinge, logistic, squared_error };

struct LinearSettings {
  Loss loss = Loss::squared_hinge;
  double cost = 1;           ///< of the summed loss, beside half the squared length of the weights
  double tolerance = 0.01;   ///< the solver stops once the gradient has shrunk to this share
  double positive_cost = 1;  ///< a classifier's factor on the loss of positive examples
  double insensitivity = 0;  ///< a regression's errors are free up to this
};

struct LinearModel {
  std::vector<float> weights;
  float bias = 0;

  [[nodiscard]] float operator()(std::span<const float> features) const;
};

/// What `train_linear` takes besides its arguments.
constexpr Index linear_training_bytes(Index examples, Index features) { return 16 * examples * (features + 2); }

/// Fits `rows` (example, feature) to `targets` with one of LIBLINEAR's primal solvers, which use no random numbers. The
/// features are centred first, so the bias is hardly held back. A classifier needs examples of both kinds. Thread-safe.
LinearModel train_linear(std::span<const float> rows, std::span<const double> targets, const LinearSettings& settings);

}  // namespace tessera::learn
