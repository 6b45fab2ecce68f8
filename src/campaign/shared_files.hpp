#pragma once

#include "campaign/store.hpp"

// What hosts that share a file system can agree on, though their clocks and their caches differ.

namespace tessera::campaign {

/// Nanoseconds since 1970 by the clock that dates the store's files; by this host's if the store cannot be written.
Index file_system_now_ns(const Store& store);

/// Nanoseconds by a clock of this process that is never set.
Index steady_now_ns();

/// Makes NFS forget what it has cached of the names in `folder`, such as that one of them does not exist.
void refresh_folder(const Path& folder);

/// As `stamp_of`, but never from NFS's caches, which may be a minute old.
FileStamp fresh_stamp_of(const Path& path);

}  // namespace tessera::campaign
