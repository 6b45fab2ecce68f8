#pragma once

#include <optional>
#include <string_view>

#include "base/file.hpp"

// What Linux tells of processes in /proc and /sys.

namespace tessera {

/// The tightest memory limit on this process's cgroup and its ancestors, under cgroups version 1 or 2. `root` holds
/// `proc` and `sys`.
std::optional<Index> cgroup_memory_bytes(const Path& root);

struct ProcessState {
  bool ended;
  Index started;  ///< in clock ticks since boot
};

/// From the text of /proc/PID/stat.
std::optional<ProcessState> parse_process_state(std::string_view stat);

}  // namespace tessera
