#pragma once

#include <vector>

#include "base/job.hpp"

namespace tessera {

/// Every job, in the order of `--help`. The build writes this function from the lines of jobs/CMakeLists.txt.
const std::vector<Job>& all_jobs();

}  // namespace tessera
