#pragma once

#include "faces/expression_model.hpp"
#include "faces/fitter.hpp"

namespace tessera::faces {

/// (face, feature), for faces in their own frames.
std::vector<float> describe_expressions(const Model& model, Fitter& fitter, std::span<const Face> faces);

/// (face, class).
std::vector<float> expression_probabilities(const ExpressionModel& model, std::span<const float> features);

}  // namespace tessera::faces
