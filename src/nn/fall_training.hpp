#pragma once

#include "nn/recording.hpp"
#include "nn/trainer.hpp"

namespace tessera::nn {

struct FallTraining {
  LstmShape shape;
  Frame frame;
  Schedule schedule;
  /// Windows are drawn from the classes equally often, which makes up for their rarity. These weights come on top.
  std::array<double, label_names.size()> class_weights;
  // Turning and mirroring change nothing in the wearer's frame.
  double tilt_degrees;  ///< the most that a training window is turned, as if the sensor sat differently
  double stretch;       ///< the most by which it is played faster or slower, as a share
  Index mirror_axis;    ///< is negated in half of the training windows; `axes` for none
};

/// Collective. All recordings have labels. Gives the network of the best epoch.
LstmModel train_lstm(Trainer& trainer, std::span<const Recording> training, std::span<const Recording> validation,
                     const FallTraining& settings, const Session& session);

}  // namespace tessera::nn
