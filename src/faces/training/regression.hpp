#pragma once

#include <span>
#include <vector>

#include "engine/device.hpp"

namespace tessera::faces {

/// Examples whose rows are sorted by fold.
struct RegressionProblem {
  std::span<const float> inputs;   ///< (example, input)
  std::span<const float> targets;  ///< (example, output)
  std::span<const float> example_weights;
  std::span<const double> output_weights;  ///< of the squared errors by which penalties are compared
  std::span<const Index> fold_ends;
  std::span<const double> input_penalties{};  ///< more on each weight, in units of its input's variance; may be empty
};

struct Regression {
  std::vector<float> weights;      ///< (input, then a constant; output)
  std::vector<float> predictions;  ///< (example, output), each by weights that were fitted without its fold
  double penalty;
};

/// Linear support vector regression with a squared loss and no free margin, which has a closed form. All outputs share
/// the products of the inputs, and so do the folds, which choose the penalty.
Regression fit_regression(engine::Device& device, const RegressionProblem& problem);

}  // namespace tessera::faces
