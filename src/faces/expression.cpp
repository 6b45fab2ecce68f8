#include "faces/expression.hpp"

#include <algorithm>
#include <numeric>
#include "learn/softmax.hpp"

namespace tessera::faces {

std::vector<float> describe_expressions(const Model& model, Fitter& fitter, std::span<const Face> faces) {
  const auto level = static_cast<int>(model.levels.size()) - 1;
  std::vector<Node> nodes;
  for (const auto& face : faces) {
    const auto points = model.shape.points(face.fit.shape);
    for (const int point : expressive_points)
      nodes.push_back(model.levels[level].registration.nearest_node(points[point]));
  }
  const auto patches = fitter.patches(level, faces, nodes);

  // Makes the modes weigh about as much as one patch.
  constexpr float mode_gain = 0.15F;
  std::vector<float> features;
  features.reserve(faces.size() * expression_features);
  for (auto pair = patches.begin(); const auto& face : faces) {
    for (int mode = parameter::first_mode; mode < parameter_count; ++mode)
      features.push_back(mode_gain * face.fit.shape[mode]);
    for (const auto end = pair + expressive_points.size() * patch_pairs; pair != end; ++pair)
      features.insert(features.end(), {pair->left / feature_unit, pair->right / feature_unit});
  }
  return features;
}

std::vector<float> expression_probabilities(const ExpressionModel& model, std::span<const float> features) {
  std::vector<float> probabilities;
  for (auto row = features.begin(); row != features.end(); row += expression_features) {
    for (auto weights = model.weights.begin(); weights != model.weights.end(); weights += expression_features + 1)
      probabilities.push_back(
          std::transform_reduce(row, row + expression_features, weights, weights[expression_features]));
    learn::softmax(std::span(probabilities).last(model.classes.size()));
  }
  return probabilities;
}

}  // namespace tessera::faces
