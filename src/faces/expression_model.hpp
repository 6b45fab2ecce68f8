#pragma once

#include <array>
#include <string>
#include <vector>

#include "faces/model.hpp"

namespace tessera::faces {

/// The points whose patches describe an expression: on the brows, nose, eyes and mouth.
constexpr std::array expressive_points = {17, 19, 21, 22, 24, 26, 27, 31, 35, 36, 39,
                                          40, 42, 45, 47, 48, 50, 52, 54, 57, 61, 64};
/// The fitted shape's modes, then those patches of the registered face.
constexpr int expression_features = mode_count + expressive_points.size() * patch_features;

struct ExpressionModel {
  std::vector<std::string> classes;
  std::vector<float> weights;  ///< (class; feature, then a constant), whose softmax gives the probabilities
};

}  // namespace tessera::faces
