#include "team/system_files.hpp"

#include <algorithm>
#include <fstream>

#include "base/text.hpp"

namespace tessera {

std::optional<Index> cgroup_memory_bytes(const Path& root) {
  std::optional<Index> limit;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    // "NUMBER:CONTROLLERS:PATH", where the path may hold colons too.
    const auto fields = split(line, ':');
    if (fields.size() < 3) continue;
    const bool unified = fields[1].empty();
    if (!unified && std::ranges::count(split(fields[1], ','), "memory") == 0) continue;
    const Path mount = root / (unified ? "sys/fs/cgroup" : "sys/fs/cgroup/memory");
    const Path own = line.substr(fields[0].size() + fields[1].size() + 2);
    for (Path group = own.relative_path();; group = group.parent_path()) {
      Index bytes = 0;
      if (std::ifstream(mount / group / (unified ? "memory.max" : "memory.limit_in_bytes")) >> bytes && bytes > 0) {
        limit = std::min(limit.value_or(bytes), bytes);
      }
      if (group.empty()) break;
    }
  }
  return limit;
}

std::optional<ProcessState> parse_process_state(std::string_view stat) {
  // Fields 3, 20 and 22 of proc(5), which follow a name that may hold anything.
  const auto fields = split(trim(stat.substr(stat.rfind(')') + 1)), ' ');
  if (fields.size() < 20) return std::nullopt;
  // A process counts as a zombie as soon as its first thread has gone, while another may be in a last system call.
  const bool ended = (fields[0] == "Z" || fields[0] == "X") && parse_integer(fields[17]).value_or(1) <= 1;
  return ProcessState{ended, parse_integer(fields[19]).value_or(0)};
}

}  // namespace tessera
