#pragma once

#include "base/job.hpp"
#include "campaign/hash.hpp"
#include "nn/trainer.hpp"

namespace tessera {

/// The hidden file beside a training's result that lets it outlive a kill.
class Checkpoint {
 public:
  /// Collective. Fills `state` if the same job, parameters and input files left a checkpoint.
  Checkpoint(const Job& job, const Task& task, Team& team, nn::TrainingState& state);

  /// On the first rank, as is `discard`.
  void save(const nn::TrainingState& state) const;
  static void discard(const Task& task);

 private:
  const Task& task_;
  campaign::Hash fingerprint_ = 0;
};

}  // namespace tessera
