#pragma once

#include <string>

#include "jobs/checkpoint.hpp"
#include "nn/trainer.hpp"

// What the trainings of both networks share.
namespace tessera {

struct TrainingOptions {
  CheckpointOptions checkpoint;
  engine::Reduce reduce = engine::Reduce::automatic;

  /// Each network has a schedule of its own.
  void declare(Fields& fields, nn::Schedule& schedule);
};

/// /epochs.
Schema training_schema();

/// A task's trainer, which goes on from its checkpoint.
class NetworkTraining {
 public:
  /// Collective.
  NetworkTraining(const Job& job, Run& run, const TrainingOptions& options);

  /// Adds /epochs to the result, and the training's fields to the summary.
  void record(Index classes, Json& summary) const;

  Checkpoint checkpoint;
  nn::Trainer trainer;

 private:
  engine::Result& result_;
  Index resumed_steps_;
};

std::string describe_training(const Json& summary);

/// Adds a warning if the held-out images are too few for thresholds that keep the share `keep`.
void warn_of_calibration(Index held_out_images, double keep, Json& summary);

}  // namespace tessera
