#pragma once

#include <optional>

#include "campaign/survey.hpp"
#include "team/team.hpp"

namespace tessera::campaign {

struct RunOptions {
  bool fail_fast = false;
  bool quiet = false;
  bool waits = true;           ///< for the tasks that other living workers hold
  std::optional<Index> point;  ///< of a scaling study: its tasks alone run, on all ranks
};

struct RunTally {
  Index tasks_run = 0;
  double queue_seconds = 0;  ///< summed over teams
  bool signalled = false;
};

/// Collective over all launched ranks, which form teams. Runs the survey's pending tasks until each is done, has
/// failed, or is held by a worker known to be alive. `survey` and `presence` are the first rank's, and null elsewhere.
RunTally work_queue(const Campaign& campaign, const Survey* survey, const Presence* presence, const Liveness& liveness,
                    const RunOptions& options, Team& world);

/// Makes the failed tasks pending again.
void forget_failures(const Campaign& campaign, const std::vector<Entry>& entries);

}  // namespace tessera::campaign
