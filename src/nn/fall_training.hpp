#pragma once

#include <set>
#include <string>

#include "nn/recording.hpp"
#include "nn/trainer.hpp"

namespace tessera::nn {

struct FallTraining {
  LstmShape shape;
  Frame frame = Frame::wearer;
  Schedule schedule{.epochs = 120, .batch = 96, .learning_rate = 0.02, .weight_decay = 0.05};
  /// One for each label. Windows are drawn from the classes equally often, which makes up for their rarity. These
  /// weights come on top.
  std::vector<double> class_weights = {1, 1.7, 5.5};
  double stretch = 0.35;  ///< the most by which a training window is played faster or slower, as a share
  // Turning and mirroring change nothing in the wearer's frame.
  double tilt_degrees = 35;  ///< the most that a training window is turned, as if the sensor sat differently
  Index mirror_axis = 0;     ///< is negated in half of the training windows; `axes` for none
};

using Subjects = std::set<std::string>;

/// Labelled recordings, parted by their wearers.
struct SubjectSplits {
  /// `subjects` has each recording's. With no `validation_subjects` it takes every sixth of the others.
  SubjectSplits(std::vector<Recording> recordings, const std::vector<std::string>& subjects,
                const Subjects& test_subjects, Subjects validation_subjects);

  Subjects validation_subjects;
  std::vector<Recording> training;
  std::vector<Recording> validation;
  std::vector<Recording> test;
};

/// Collective. Gives the network of the best epoch.
LstmModel train_lstm(Trainer& trainer, const SubjectSplits& splits, const FallTraining& settings);

}  // namespace tessera::nn
