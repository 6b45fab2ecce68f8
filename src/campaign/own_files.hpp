#pragma once

#include <string>

#include "campaign/model.hpp"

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

}  // namespace tessera::campaign
