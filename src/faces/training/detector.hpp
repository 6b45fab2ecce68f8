#pragma once

#include "faces/training/examples.hpp"

namespace tessera::faces {

/// An image in which no upright face lies outside `face`.
struct Scenery {
  GreyImage image;
  Box face{};
};

/// Training images hold faces that nobody labelled, so they serve as backgrounds only upside down or on their sides.
Scenery scenery_of(const LabelledFace& face, Index number);

constexpr int detector_rounds = 3;

/// What `train_detector` takes for so many faces, on one thread.
Index detector_training_bytes(Index faces);

/// A linear SVM on HOG windows for each view, with hard negatives from `backgrounds`, from turned training images and
/// from parts of faces.
dpm::Model train_detector(const TrainingContext& context, const Examples& examples,
                          std::span<const GreyImage> backgrounds);

}  // namespace tessera::faces
