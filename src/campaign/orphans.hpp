#pragma once

#include <vector>

#include "campaign/survey.hpp"

namespace tessera::campaign {

/// The files in the output that a campaign wrote, and that none of `entries` owns: results with their companions and
/// checkpoints, and the temporary files of workers that are gone. Sorted. Files that others put there are left out, and
/// so are those that a task reads.
std::vector<Path> find_orphans(const Campaign& campaign, const std::vector<Entry>& entries,
                               const ReadResult& read_result);

/// Removes the queue's records of the failures and setbacks of other tasks than `entries`.
void forget_other_tasks(const Campaign& campaign, const std::vector<Entry>& entries);

}  // namespace tessera::campaign
