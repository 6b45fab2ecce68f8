#pragma once

#include "faces/training/examples.hpp"

namespace tessera::faces {

/// A logistic regression that tells good fits from those that lost their face, and from those on the detector's false
/// finds. The model has all else.
std::vector<float> train_check(const TrainingContext& context, const Model& model, const Examples& examples,
                               std::span<const GreyImage> backgrounds);

}  // namespace tessera::faces
