#pragma once

#include <optional>

#include "faces/point_distribution.hpp"
#include "faces/training/examples.hpp"

namespace tessera::faces {

/// Every fold of a cross-validation needs a few.
constexpr Index min_training_faces = 10;
constexpr Index max_backgrounds = 500;

struct TrainingSet {
  /// Draws the memory for so many faces and backgrounds, or refuses if their training would not fit.
  TrainingSet(engine::Context& context, Index face_count, Index background_count, Index starts_each);

  Index starts_each;
  engine::Lease memory;
  std::vector<LabelledFace> faces;
  std::vector<GreyImage> backgrounds;
  std::optional<PointDistribution> shape_model;
};

/// An image's parts of a set. `labels` names the points' file in an error.
std::vector<LabelledFace> cut_out_faces(const GreyImage& image, std::span<const Points> faces,
                                        const std::string& labels);
GreyImage as_background(const GreyImage& image);

struct TrainedModel {
  Model model;
  double error;  ///< the cross-validated `fit_error` from the perturbed starts
};

/// Goes on from `state`, unless that is empty, and keeps it up to date for `context.poll` to save.
TrainedModel train_model(const TrainingContext& context, const TrainingSet& set, std::string& state);

}  // namespace tessera::faces
