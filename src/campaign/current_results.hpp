#pragma once

#include <vector>

#include "base/file.hpp"

// A job that is given a folder calls `campaign_results_in` of jobs/campaign_results.hpp, which reads the campaign file.

namespace tessera::campaign {

class Survey;

/// What a campaign's output folder holds for its present tasks. The results of deleted, moved or changed inputs, and
/// of earlier settings, are left out.
struct CurrentResults {
  std::vector<Path> files;  ///< of the tasks that are done
  Index failed = 0;         ///< tasks
  Index unfinished = 0;     ///< tasks that are pending or running
};

CurrentResults current_results(const Survey& survey);

}  // namespace tessera::campaign
