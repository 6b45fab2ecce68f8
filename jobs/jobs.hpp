#pragma once

#include <vector>

#include "base/job.hpp"

namespace tessera {

/// Every job of this build: those that the folders of jobs/ name in `tessera_jobs()`.
const std::vector<Job>& all_jobs();

}  // namespace tessera
