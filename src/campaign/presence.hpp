#pragma once

#include <functional>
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

/// Shows other hosts that this process is alive, by a file that it touches every few seconds.
class Presence {
 public:
  explicit Presence(const Store& store);
  Presence(const Presence&) = delete;
  Presence& operator=(const Presence&) = delete;
  ~Presence();

  [[nodiscard]] const WorkerId& id() const { return id_; }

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
  Liveness(Store store, JobIsOver job_is_over) : store_(std::move(store)), job_is_over_(std::move(job_is_over)) {}

  [[nodiscard]] bool is_dead(const WorkerId& worker) const;
  /// Whether the worker is known to have been alive after `moment_ns`, which a worker just killed elsewhere is not.
  [[nodiscard]] bool was_alive_after(const WorkerId& worker, Index moment_ns) const;

 private:
  Store store_;
  JobIsOver job_is_over_;
};

/// Nanoseconds since 1970.
Index now_ns();

}  // namespace tessera::campaign
