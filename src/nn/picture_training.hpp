#pragma once

#include "nn/model.hpp"
#include "nn/trainer.hpp"

namespace tessera::nn {

/// Square pictures of the network's side and depth.
struct Pictures {
  std::vector<std::uint8_t> pixels;
  std::vector<Index> classes;
};

struct PictureSet {
  std::vector<std::string> classes;
  CnnShape shape;
  Pictures training{};
  Pictures held_out{};  ///< for the best epoch and the thresholds
  Pictures unknown{};   ///< of none of the classes; may be empty
};

struct PictureTraining {
  Schedule schedule;
  double dropout;
  double rotation_degrees;  ///< the most that a training picture is turned
  bool mirrors;
  double keep_known;
};

struct TrainedClassifier {
  Classifier classifier;
  /// The share of the unknown pictures that `distance` rejects, each judged without the fifth of them that it is in.
  double unknown_rejected;
};

/// Collective. Gives the network of the best epoch, calibrated.
TrainedClassifier train_classifier(Trainer& trainer, const PictureSet& pictures, const PictureTraining& settings,
                                   const Session& session);

}  // namespace tessera::nn
