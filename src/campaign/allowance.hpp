#pragma once

#include <string>
#include <string_view>

#include "campaign/hash.hpp"
#include "campaign/model.hpp"

namespace tessera::campaign {

/// The memory and time that a task was given. What failed for lack of either runs again once it has more. Zero stands
/// for what the campaign file does not state.
struct Allowance {
  Index memory_bytes = 0;
  Index auto_memory_bytes = 0;  ///< what `auto` came to on the worker
  Index gpu_memory_bytes = 0;
  Index job_memory_bytes = 0;  ///< of `[slurm]`
  Index job_time = 0;          ///< a hash of `[slurm]`'s
  Index task_milliseconds = 0;
};

Allowance allowance_of(const Campaign& campaign, const Parameters& parameters, Index auto_memory_bytes = 0);

/// Whether `now` gives more than `before` of what `cause`, the message of a failure, says was lacking.
bool relieves(const Allowance& now, const Allowance& before, std::string_view cause);

/// Numbers with commas between them.
std::string to_text(const Allowance& allowance);
Allowance parse_allowance(std::string_view text);

}  // namespace tessera::campaign
