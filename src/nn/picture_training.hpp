#pragma once

#include "nn/model.hpp"
#include "nn/trainer.hpp"

namespace tessera::nn {

/// Square grey pictures of the network's side.
struct Pictures {
  std::vector<std::uint8_t> pixels;
  std::vector<Index> classes;
};

struct PictureTraining {
  CnnShape shape;
  Schedule schedule;
  double dropout;
  double rotation_degrees;  ///< the most that a training picture is turned
  bool mirrors;
  double keep_known;
};

/// Collective. Gives the network of the best epoch with its thresholds, which come from `held_out`.
Classifier train_classifier(Trainer& trainer, std::vector<std::string> classes, const Pictures& training,
                            const Pictures& held_out, const PictureTraining& settings, const Session& session);

}  // namespace tessera::nn
