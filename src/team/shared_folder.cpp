#include "team/shared_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "base/job.hpp"
#include "team/team.hpp"

namespace tessera {

void require_shared_folder(Team& team, const Path& folder, const std::string& owner) {
  if (team.size() == 1) return;
  // A new name each time, since NFS remembers which names it did not find.
  std::string name = partial_path(unique_owner(), owner + "-probe").filename();
  team.broadcast_resized(name);
  const auto probe = folder / name;
  const auto remove_probe = [&] {
    if (team.is_first()) ::unlink(probe.c_str());
  };
  try {
    team.together([&] {
      if (team.is_first()) File::open_output(probe);
      team.agree();
      if (::access(probe.c_str(), R_OK | W_OK) == 0) return;
      const auto cause = errno == ENOENT ? "does not see what the first rank writes there"
                                         : "cannot write to the first rank's files there: " + last_system_error();
      throw InputError(fmt::format("{}: the host {} {}; put the output on a file system that all hosts share",
                                   folder.native(), host_name(), cause));
    });
  } catch (...) {
    remove_probe();
    throw;
  }
  remove_probe();
}

FolderAlias::FolderAlias(const Path& folder) : descriptor_(::open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {
  if (descriptor_ < 0) throw SystemError(fmt::format("{}: cannot open: {}", folder.native(), last_system_error()));
}

FolderAlias::~FolderAlias() { ::close(descriptor_); }

Path FolderAlias::path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

}  // namespace tessera
