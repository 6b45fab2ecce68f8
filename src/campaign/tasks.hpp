#pragma once

#include <cstdint>
#include <string>
#include <vector>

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
  Hash slot = 0;      ///< of the inputs and the swept values alone: it outlasts an edit of `[parameters]`
};

/// Every distinct task, input by input. Looks up each file that a task reads, but opens none.
std::vector<Entry> expand(const Campaign& campaign);

/// The task's parameters, with files as they were written.
Parameters parameters_of(const Campaign& campaign, const Entry& entry);
std::vector<Path> inputs_of(const Campaign& campaign, const Entry& entry);
Path result_of(const Campaign& campaign, const Entry& entry);
Task task_of(const Campaign& campaign, const Entry& entry, const std::string& owner);

/// The inputs as they were written, and what sets the task apart from others on them.
std::string label_of(const Campaign& campaign, const Entry& entry);

/// "ranks = 4, threads = 2, reduce = mpi".
std::string to_text(const Point& point);

}  // namespace tessera::campaign
