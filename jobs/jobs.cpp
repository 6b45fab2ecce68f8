#include "jobs/jobs.hpp"

namespace tessera {

#define TESSERA_JOB(make) Job make();
#include "job_list.inc"
#undef TESSERA_JOB

const std::vector<Job>& all_jobs() {
#define TESSERA_JOB(make) make(),
  static const std::vector<Job> jobs = {
#include "job_list.inc"
  };
  return jobs;
}

}  // namespace tessera
