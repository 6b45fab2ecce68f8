#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "jobs/declaration.hpp"

// How a training outlives a kill or a time limit: it keeps its state in a hidden file beside its result, and the same
// command goes on from there. "base/state_bytes.hpp" turns a state into bytes and back.
namespace tessera {

struct CheckpointOptions {
  double seconds = 30;

  void declare(Fields& fields);
};

/// The checkpoint of one task. A result in memory has none.
class Checkpoint {
 public:
  /// Collective. `job` is the task's own.
  Checkpoint(const Job& job, Run& run, const CheckpointOptions& options);

  /// The state that the same job, parameters and input files last saved, on every rank. Empty if there is none, or if
  /// the file is damaged.
  [[nodiscard]] const std::string& saved() const { return saved_; }

  /// Collective. Goes before each step from which the training can resume. Saves if that is due, and before it lets a
  /// stop through. `state` is called on the first rank alone.
  void poll(const std::function<std::string()>& state);

 private:
  void save(const std::function<std::string()>& state);

  Team& team_;
  const Task& task_;
  double seconds_apart_;
  Stopwatch since_saved_;
  std::uint64_t fingerprint_ = 0;
  std::string saved_;
};

/// `job`, which then removes a task's checkpoint once its result is safe.
Job resumable(Job job);

}  // namespace tessera
