#pragma once

#include <map>
#include <string>

#include "campaign/tasks.hpp"

namespace tessera::campaign {

/// Gives tasks their identities, from the names, sizes and times of the files that they read. Tasks that name the same
/// files share the work.
class Identifier {
 public:
  explicit Identifier(const Campaign& campaign) : campaign_(campaign) {}

  /// Sets the entry's `identity`, `contents` and `is_readable`. Refuses a value that the job cannot read, whatever its
  /// input.
  void identify(Entry& entry, const Parameters& parameters);

 private:
  struct Hashes {
    Hash with_times = 0;
    Hash without_times = 0;
    bool is_readable = true;
  };

  [[nodiscard]] Hashes hash_files(const Entry& entry, const Parameters& parameters) const;

  const Campaign& campaign_;
  FolderListings listings_;
  std::uint32_t source_ = 0;
  std::map<std::string, Hashes> known_;
};

/// Whether release 0.1 gave `identity` to the task on the files as they now are. It left out their folders, side files
/// and the sources of virtual files; those must be older than `result`.
bool had_identity_in_0_1(const Campaign& campaign, const Entry& entry, Hash identity, FileStamp result);

}  // namespace tessera::campaign
