#pragma once

#include <string>

#include "faces/fitter.hpp"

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

/// (face, feature), for faces in their own frames.
std::vector<float> describe_expressions(const Model& model, Fitter& fitter, std::span<const Face> faces);

/// (face, class).
std::vector<float> expression_probabilities(const ExpressionModel& model, std::span<const float> features);

}  // namespace tessera::faces
