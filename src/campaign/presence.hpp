#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <thread>

#include "campaign/store.hpp"

namespace tessera::campaign {

/// The first rank of a team that works on a queue. All of it is in the names of its files, which are never half
/// written.
struct WorkerId {
  std::string owner;  ///< as in `Task::owner`
  Index process = 0;
  Index started = 0;    ///< in clock ticks since boot: process numbers are used again
  std::string machine;  ///< the boot and the namespace in which `process` has its meaning
  std::string slurm_job;
  std::string host;

  static WorkerId of_this_process();
  static std::optional<WorkerId> parse(const std::string& name);
  [[nodiscard]] std::string name() const;
};

/// The time between heartbeats, where a silence of `timeout_seconds` means death.
double beat_seconds(double timeout_seconds);

/// Shows other hosts that this process is alive, by a file that it touches every few seconds.
class Presence {
 public:
  Presence(const Store& store, double timeout_seconds);
  Presence(const Presence&) = delete;
  Presence& operator=(const Presence&) = delete;
  ~Presence();

  [[nodiscard]] const WorkerId& id() const { return id_; }
  /// For a process that is about to end with no clean-up: others then need not wait out its silence.
  void withdraw() const;

 private:
  WorkerId id_ = WorkerId::of_this_process();
  Path file_;
  std::jthread heartbeat_;
};

/// Whether Slurm has stopped running the job; false if it cannot be asked.
using JobIsOver = std::function<bool(const std::string& slurm_job)>;

/// Tells the living from the dead: exactly on this machine, and elsewhere by heartbeat and by asking Slurm.
class Liveness {
 public:
  Liveness(Store store, JobIsOver job_is_over, double timeout_seconds = TimeLimits{}.heartbeat_seconds)
      : store_(std::move(store)), job_is_over_(std::move(job_is_over)), timeout_seconds_(timeout_seconds) {}

  /// At one look, by the file system's clock. Good enough for a report.
  [[nodiscard]] bool is_dead(const WorkerId& worker) const;
  /// Good enough to take the worker's tasks and remove its files: over several calls, its heartbeat has also been seen
  /// to stand still. That holds on a file system such as Lustre too, where each host's own clock dates its files.
  [[nodiscard]] bool is_surely_dead(const WorkerId& worker) const;
  /// Whether it has been seen alive after a moment of `steady_now_ns`, which a worker just killed elsewhere has not.
  [[nodiscard]] bool was_alive_after(const WorkerId& worker, Index moment_ns) const;

 private:
  struct Sighting {
    FileStamp beat;
    Index seen_ns = 0;
    Index alive_after_ns = 0;
    double still_seconds = 0;
  };

  /// Null if the file server gives no answer.
  [[nodiscard]] const Sighting* look_at(const WorkerId& worker) const;
  [[nodiscard]] double silence_seconds(const Sighting& sighting) const;
  [[nodiscard]] bool has_lost_its_job(const WorkerId& worker, const Sighting& sighting) const;

  Store store_;
  JobIsOver job_is_over_;
  double timeout_seconds_;
  mutable std::map<std::string, Sighting> sightings_;
};

}  // namespace tessera::campaign
