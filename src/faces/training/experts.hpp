#pragma once

#include "faces/training/examples.hpp"

namespace tessera::faces {

/// The patch experts of the model's last level, in the order of `Level::experts`. Each is a linear SVM whose cost is
/// cross-validated, and whose scores are calibrated to log odds on faces that it did not see.
std::vector<float> train_experts(const TrainingContext& context, const Model& model, const Examples& examples);

/// The expert, with its constant, that gives the same scores on the mirrored image.
std::vector<float> mirrored_expert(std::span<const float> expert);

}  // namespace tessera::faces
