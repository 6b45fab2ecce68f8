#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dpm/calibration.hpp"

// Trains a mixture of deformable part models by latent SVM, after Felzenszwalb, Girshick, McAllester and Ramanan,
// "Object detection with discriminatively trained part-based models".
namespace tessera::dpm {

/// What is not given is chosen to suit the boxes.
struct TrainingSettings {
  std::optional<Index> components;  ///< each has a mirror image besides
  std::optional<Index> part_count;
  int part_size = 6;
  std::optional<double> cost;
  Index rounds = 4;       ///< with the roots alone, and again with parts
  Index examples = 6000;  ///< the cache holds at most so many negatives, and as many positives
  Index seed = 0;
};

struct TrainingSet {
  std::string object_class;
  const Truth& truth;  ///< for the one class, in the images of all ranks. Images that it lacks are not used
  ImagePass pass;
  std::vector<Index> own;  ///< this rank's share of all images
};

/// One relabelling of the positives, one pass of mining, and the optimisation that follows.
struct TrainingRound {
  Index parts;  ///< of the first component
  Index positives;
  Index mined;
  Index negatives;  ///< in the cache, with those just mined
  Index support_vectors;
  Index moves;  ///< its entries of `objectives`
};

struct TrainedModel {
  Target target;
  Calibration calibration;
  double cost;
  Index boxes;            ///< that are large enough, and not marked difficult
  Index held_out_images;  ///< in all folds
  Index resumed_after;    ///< so many rounds
  std::vector<TrainingRound> rounds;
  std::vector<double> objectives;
  std::vector<std::string> warnings;
};

/// Goes before each step from which a training can resume, with the means to get its state.
using PollTraining = std::function<void(const std::function<std::string()>& state)>;

/// Collective. The model does not depend on the ranks, their threads or their memory. `saved` is empty, or a state of
/// the same training. Refuses a set with too few boxes that a filter can match.
TrainedModel train_model(engine::Context& context, const TrainingSet& set, const TrainingSettings& settings,
                         const std::string& saved, const PollTraining& poll);

}  // namespace tessera::dpm
