#pragma once

#include <functional>
#include <optional>

#include "campaign/survey.hpp"
#include "campaign/watchdog.hpp"
#include "team/team.hpp"

namespace tessera::campaign {

struct QueueOptions {
  bool fail_fast = false;
  Progress::Show show_progress{};
  bool waits = true;           ///< for the tasks that other living workers hold
  std::optional<Index> point;  ///< of a scaling study: its tasks alone run, on all ranks
  GiveUp give_up{};
  std::function<void(Index tasks)> on_long_wait{};  ///< called once, on the first rank
};

struct RunTally {
  Index tasks_run = 0;
  double queue_seconds = 0;  ///< summed over teams
  bool signalled = false;
};

/// Collective over all launched ranks, which form teams. Runs the survey's pending tasks, and those of workers that
/// die, until each is done or has failed. `survey` and `presence` are the first rank's, and null elsewhere.
RunTally work_queue(const Campaign& campaign, const Survey* survey, const Presence* presence, const Liveness& liveness,
                    const QueueOptions& options, Team& world);

/// Makes the failed tasks pending again.
void forget_failures(const Campaign& campaign, const std::vector<Entry>& entries);

}  // namespace tessera::campaign
