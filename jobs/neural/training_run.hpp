#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/job.hpp"
#include "engine/result.hpp"
#include "jobs/neural/checkpoint.hpp"
#include "nn/trainer.hpp"

namespace tessera {

struct TrainingDefaults {
  const char* epochs;
  const char* batch;
  const char* learning_rate;
  const char* weight_decay;
};

/// `own`, followed by the parameters of every training and of every job.
std::vector<Parameter> with_training_parameters(std::vector<Parameter> own, const TrainingDefaults& defaults);
nn::Schedule schedule_of(const Parameters& parameters);
std::string describe_training(const Json& summary);

/// A task's training state, with its checkpoint.
class TrainingRun {
 public:
  /// Collective. Takes up a checkpoint that the same job, parameters and input files left.
  TrainingRun(const Job& job, const Task& task, nn::Trainer& trainer, Timers& timers, Progress& progress);

  [[nodiscard]] const nn::Session& session() const { return session_; }
  /// Adds /epochs to the file, and the training's fields to the summary.
  void record(engine::Result& file, Index classes, Json& summary) const;

 private:
  nn::Trainer& trainer_;
  nn::TrainingState state_;
  Checkpoint checkpoint_;
  Index resumed_steps_;
  nn::Session session_;
};

/// The runner of a training job. `train` adds the model to the file, and returns the job's summary.
using Train = std::function<Json(const Task&, nn::Trainer&, const TrainingRun&, engine::Result&)>;
std::unique_ptr<Runner> training_runner(Team& team, Job job, Train train);

}  // namespace tessera
