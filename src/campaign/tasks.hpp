#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "campaign/allowance.hpp"
#include "campaign/hash.hpp"
#include "campaign/model.hpp"

namespace tessera::campaign {

/// A task, in a form small enough to hold a million of and to send to other ranks.
struct Entry {
  std::uint32_t source = 0;
  std::uint32_t setting = 0;
  std::uint32_t point = 0;
  std::uint32_t repeat = 0;
  Hash name = 0;      ///< of the job, the inputs' paths and the parameters; it names the result
  Hash identity = 0;  ///< of all that, and the sizes and times of the files read
  Hash contents = 0;  ///< as `identity`, without the times
  Hash slot = 0;      ///< of the inputs and the swept values alone: it outlasts an edit of `[parameters]`
  /// A bit for each of the job's corrections whose former value the task states. Such a task has the name that it had
  /// while that value was the default, so only this tells it from one that takes the new default.
  std::uint32_t former_defaults = 0;
  bool spells_out_defaults = false;  ///< in its name, since the campaign has both of those tasks
  bool is_readable = true;           ///< the job can tell which files it reads
};

/// What a result was made from, and with what. The result keeps this as its `Task::identity`.
struct Origin {
  Hash identity = 0;
  Hash contents = 0;  ///< 0 in a result of release 0.1, which has only `identity`
  std::uint32_t former_defaults = 0;
  Allowance allowance{};

  static std::optional<Origin> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
};

/// Every distinct task, input by input. Looks up each file that a task reads.
std::vector<Entry> expand(const Campaign& campaign);

/// The task's parameters, with files as they were written.
Parameters parameters_of(const Campaign& campaign, const Entry& entry);
Parameters with_files_resolved(const Campaign& campaign, Parameters parameters);
/// Whether the campaign file or its table gives the task a value of the parameter.
bool is_stated(const Campaign& campaign, const Entry& entry, const std::string& name);
/// The reasons for which a result of the task is outdated, if that version made it.
std::vector<std::string_view> corrections_since(const Campaign& campaign, const Entry& entry, std::string_view version);

std::vector<Path> inputs_of(const Campaign& campaign, const Entry& entry);
Path result_of(const Campaign& campaign, const Entry& entry);
Origin origin_of(const Campaign& campaign, const Entry& entry, Index auto_memory_bytes);
Task task_of(const Campaign& campaign, const Entry& entry, const std::string& owner, Index auto_memory_bytes = 0);

/// The inputs as they were written, and what sets the task apart from others on them.
std::string label_of(const Campaign& campaign, const Entry& entry);

/// "ranks = 4, threads = 2, reduce = mpi".
std::string to_text(const Point& point);

}  // namespace tessera::campaign
