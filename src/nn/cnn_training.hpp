#pragma once

#include "nn/model.hpp"
#include "nn/trainer.hpp"

namespace tessera::nn {

/// Square images of the network's side and depth.
struct Images {
  std::vector<std::uint8_t> pixels;
  std::vector<Index> classes;
};

struct CnnTraining {
  CnnShape shape;  ///< but for its classes and depth, which the images decide
  Schedule schedule{.epochs = 100, .batch = 32, .learning_rate = 0.002, .weight_decay = 0.5};
  double validation = 0.2;  ///< the share of each class that is held out
  double dropout = 0.2;
  double rotation_degrees = 15;  ///< the most that a training image is turned
  bool never_mirrors = false;
  double keep_known = 0.95;
};

/// A square image in grey or in colour.
struct LabelledImage {
  std::vector<std::uint8_t> pixels;
  Index label;  ///< the number of classes, for an image of none of them
  bool has_colour;
};

/// `colours` if a tenth of some class's images have colour, else 1. A stray colour image in a grey set would teach the
/// network nothing of colour.
Index depth_for(std::span<const LabelledImage> images, Index classes);

struct ImageSplits {
  /// `images` come class by class, and each class has at least 2.
  ImageSplits(std::vector<LabelledImage> images, std::vector<std::string> classes, Index depth,
              const CnnTraining& settings);

  std::vector<std::string> classes;
  CnnShape shape;
  Images training{};
  Images held_out{};  ///< for the best epoch and the thresholds
  Images unknown{};   ///< of none of the classes; may be empty
};

struct TrainedClassifier {
  Classifier classifier;
  /// The share of the unknown images that `distance` rejects, each scored without the fifth of them that it is in.
  double unknown_rejected;
};

/// Collective. Gives the network of the best epoch, calibrated.
TrainedClassifier train_classifier(Trainer& trainer, const ImageSplits& images, const CnnTraining& settings);

}  // namespace tessera::nn
