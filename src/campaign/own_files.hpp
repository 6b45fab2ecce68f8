#pragma once

#include <string>
#include <vector>

#include "campaign/model.hpp"
#include "campaign/survey.hpp"

// An output folder may also hold a user's files, even under the names that a campaign gives its own.

namespace tessera::campaign {

/// Whether `path` has the name of one of a campaign's tables, and begins as that table does.
bool is_own_table(const Path& path);

/// Whether a campaign wrote `name`, which lies directly in `output`. A folder must hold nothing else.
bool is_own_in_output(const Path& output, const std::string& name);

/// The same for `name` in the folder `output/folder`.
bool is_own_in_folder(const std::string& folder, const std::string& name);

/// Refuses a campaign whose tables would replace a file that no campaign wrote.
void check_room_for_tables(const Campaign& campaign);

/// Removes the tables that an earlier `[select]` or `[scaling]` left.
void remove_former_tables(const Campaign& campaign);

/// The files in the output that a campaign wrote, and that none of `entries` owns: results with their companions and
/// checkpoints, and the temporary files of workers that are gone. Sorted. Files that others put there are left out, and
/// so are those that a task reads.
std::vector<Path> find_orphans(const Campaign& campaign, const std::vector<Entry>& entries,
                               const ReadResult& read_result);

/// Removes the queue's records of the failures and setbacks of other tasks than `entries`.
void forget_other_tasks(const Campaign& campaign, const std::vector<Entry>& entries);

}  // namespace tessera::campaign
