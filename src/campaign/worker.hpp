#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <optional>
#include <span>

#include "base/workers.hpp"
#include "campaign/backlog.hpp"
#include "campaign/claims.hpp"
#include "campaign/journal.hpp"
#include "campaign/watchdog.hpp"
#include "engine/context.hpp"

namespace tessera::campaign {

struct WorkRules {
  /// Work stops once the store's latest failure is no longer this one.
  std::optional<FileStamp> stop_after_failure;
  /// For a scaling study: a task first runs once untimed, and no task overlaps another.
  bool timed = false;

  [[nodiscard]] bool forbid_more(const Store& store) const;
};

/// One team's work on the queue. Its context, with its buffers and its device, lasts from task to task.
class Worker {
 public:
  /// `presence` is that of the team's first rank, and null on the others. Collective.
  Worker(const Campaign& campaign, Team& team, const Presence* presence, Watchdog& watchdog, WorkRules rules);
  ~Worker();

  /// Collective. Runs the offers that it can claim, from `start` on, until nearly all are taken, or a signal or the
  /// rules tell it to stop.
  void work(std::span<const Offer> offers, std::size_t start, Progress& progress);

  /// On the first rank, once `work` has returned.
  [[nodiscard]] Index tasks_run() const { return tasks_run_; }
  /// Spent on claims and records.
  [[nodiscard]] double queue_seconds() const { return queue_seconds_; }

 private:
  class Walk;

  std::optional<std::size_t> claim_next(std::span<const Offer> offers, Walk& walk);
  /// Under the task's claim. If it is not to run, the claim is given up.
  bool is_to_run(const Offer& offer);
  void watch(const Offer* offer);
  void run(const Offer& offer, const Entry* next);
  std::shared_future<Outcome> start(const Offer& offer, Task task, const Entry* next);
  void settle(const Offer& offer, const Path& result, Index started_ns, const std::shared_future<Outcome>& outcome);
  void give_back(const Entry& entry);
  void wait_until_unsettled(std::size_t max_tasks_left);

  const Campaign& campaign_;
  Team& team_;
  Store store_;
  Watchdog& watchdog_;
  WorkRules rules_;
  Index auto_memory_bytes_;
  bool is_slurm_job_ = false;
  std::string owner_;
  std::optional<Claims> claims_;
  std::optional<JournalWriter> journal_;
  engine::Context context_;
  std::optional<Entry> warmed_by_;
  std::atomic<Index> tasks_run_ = 0;
  std::atomic<double> queue_seconds_ = 0;
  Index tasks_settled_ = 0;
  int system_failures_in_a_row_ = 0;
  std::deque<std::shared_future<void>> unsettled_;
  Workers settler_{1};
};

}  // namespace tessera::campaign
