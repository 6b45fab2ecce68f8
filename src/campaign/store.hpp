#pragma once

#include <optional>
#include <string>
#include <vector>

#include "campaign/model.hpp"

namespace tessera::campaign {

/// The version of the layout of `OUTPUT/.tessera` that this build writes, and the newest that it reads.
constexpr Index store_format_version = 2;

/// Where a campaign keeps its state.
struct Store {
  explicit Store(const Path& output_folder) : output(output_folder) {}

  Path output;
  Path root = output / ".tessera";
  Path workers = root / "workers";
  Path claims = root / "claims";
  Path journals = root / "journals";
  Path failures = root / "failures";
  Path setbacks = root / "setbacks";
  Path tables_time = root / "tables-time";        ///< holds the `taken_ns` of the survey that the tables tell of
  Path latest_start = root / "latest-start";      ///< touched by each process that enters
  Path latest_failure = root / "latest-failure";  ///< touched at each failure
};

/// The campaign file that last used `output`, which may be gone by now. Nothing if no campaign has used that folder.
/// Refuses a folder of a newer format.
std::optional<Path> campaign_file_of(const Path& output);

/// Whether the campaign file is the one that last used its output folder.
bool owns_output(const Campaign& campaign);

/// Refuses an output folder of a newer format, or one that another campaign is using. Changes nothing.
Store open_store(const Campaign& campaign);

/// Refuses an output folder that cannot be made or written. Leaves nothing behind.
void check_writable(const Campaign& campaign);

/// Makes the folders. `owner` names a temporary file, and must be that of a `Presence`, which makes its own folder.
void create_store(const Campaign& campaign, const std::string& owner);

/// The folders that hold results.
std::vector<Path> shard_folders(const Store& store);

/// When a survey began, by the file system's clock.
struct Moment {
  Index taken_ns = 0;
  Index tables_ns = 0;  ///< of the tables that stood then
};

Moment moment_of(const Store& store);
/// Whether another process has since begun to write the tables of a later survey.
bool has_later_tables(const Store& store, Moment moment);

/// Gives `path` its contents in one step.
void replace_file(const Path& path, const std::string& owner, const std::string& text);

/// Sets a file's time to now by its file system's clock, making it if need be.
void touch(const Path& path);

// What hosts that share a file system can agree on, though their clocks and their caches differ.

/// Nanoseconds since 1970 by the clock that dates the store's files; by this host's if the store cannot be written.
Index file_system_now_ns(const Store& store);

/// Nanoseconds by a clock of this process that is never set.
Index steady_now_ns();

/// Makes NFS forget what it has cached of the names in `folder`, such as that one of them does not exist.
void refresh_folder(const Path& folder);

/// As `stamp_of`, but never from NFS's caches, which may be a minute old.
FileStamp fresh_stamp_of(const Path& path);

}  // namespace tessera::campaign
