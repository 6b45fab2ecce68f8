#pragma once

#include <string>

#include "base/file.hpp"

namespace tessera {

class Team;

/// Collective. Refuses a folder in which some rank cannot write to a file that the first has made, as on a node's own
/// disk. MPI-IO would hang there. The first rank's `owner` names that temporary file.
void require_shared_folder(Team& team, const Path& folder, const std::string& owner);

/// A short and plain name for a folder, valid in this process while the object lives. Open MPI overruns a buffer with a
/// long path, and ROMIO takes what comes before a colon for the name of a driver.
class FolderAlias {
 public:
  explicit FolderAlias(const Path& folder);
  FolderAlias(const FolderAlias&) = delete;
  FolderAlias& operator=(const FolderAlias&) = delete;
  ~FolderAlias();

  [[nodiscard]] Path path() const;

 private:
  int descriptor_;
};

}  // namespace tessera
