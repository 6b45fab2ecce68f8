#pragma once

#include <vector>

#include "base/job.hpp"

namespace tessera {

Job synth_job();
Job unmix_job();

inline const std::vector<Job>& all_jobs() {
  static const std::vector<Job> jobs = {unmix_job(), synth_job()};
  return jobs;
}

}  // namespace tessera
