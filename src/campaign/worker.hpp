#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <optional>
#include <span>

#include "base/workers.hpp"
#include "campaign/claims.hpp"
#include "campaign/journal.hpp"
#include "team/team.hpp"

namespace tessera::campaign {

/// A task that was found to need running.
struct Offer {
  Entry entry;
  FileStamp result;  ///< what stood under the result's name at the time
};

/// Whether nobody has finished or failed the task since it was offered.
bool is_still_open(const Campaign& campaign, const Offer& offer);

struct WorkRules {
  /// Work stops once the store's latest failure is no longer this one.
  std::optional<FileStamp> stop_after_failure;
  /// For a scaling study: a task first runs once untimed, and no task overlaps another.
  bool timed = false;
};

/// One team's work on the queue. Its runner, with its buffers and its device, lasts from task to task.
class Worker {
 public:
  /// `presence` is that of the team's first rank, and null on the others. Collective.
  Worker(const Campaign& campaign, Team& team, const Presence* presence, WorkRules rules);
  ~Worker();

  /// Collective. Runs the offers that it can claim, from `start` on, until nearly all are taken. Returns false if a
  /// signal or the rules told it to stop.
  bool work(std::span<const Offer> offers, std::size_t start, Progress& progress);

  /// On the first rank, once `work` has returned.
  [[nodiscard]] Index tasks_run() const { return tasks_run_; }
  /// Spent on claims and records.
  [[nodiscard]] double queue_seconds() const { return queue_seconds_; }

 private:
  class Walk;

  std::optional<std::size_t> claim_next(std::span<const Offer> offers, Walk& walk);
  [[nodiscard]] bool must_stop() const;
  void run(const Entry& entry, const Entry* next);
  std::shared_future<Outcome> start(const Entry& entry, const Task& task, const Entry* next);
  void settle(const Entry& entry, const Path& result, Index started_ns, const std::shared_future<Outcome>& outcome);
  void wait_until_unsettled(std::size_t most);

  const Campaign& campaign_;
  Team& team_;
  Store store_;
  WorkRules rules_;
  std::string owner_;
  std::optional<Claims> claims_;
  std::optional<JournalWriter> journal_;
  std::unique_ptr<Runner> runner_;
  std::optional<Entry> warmed_by_;
  std::atomic<Index> tasks_run_ = 0;
  std::atomic<double> queue_seconds_ = 0;
  int system_failures_in_a_row_ = 0;
  std::deque<std::shared_future<void>> unsettled_;
  Workers settler_{1};
};

}  // namespace tessera::campaign
