#pragma once

#include <optional>

#include "base/timers.hpp"
#include "faces/point_distribution.hpp"
#include "faces/training/examples.hpp"

namespace tessera::faces {

/// Every fold of a cross-validation needs a few.
constexpr Index min_training_faces = 10;

struct TrainingSet {
  std::vector<LabelledFace> faces;
  std::vector<GreyImage> backgrounds;
  std::optional<PointDistribution> shape_model;
};

struct TrainedModel {
  Model model;
  double error;  ///< the cross-validated `fit_error` from the perturbed starts
};

/// The most that the versions of a face take.
constexpr Index bytes_for_each_face = 400'000;
/// What a training takes besides its set and the versions of its faces.
Index training_bytes(Index faces, Index starts_each);

TrainedModel train_model(const TrainingContext& context, const TrainingSet& set, Index starts_each, Timers& timers);

}  // namespace tessera::faces
