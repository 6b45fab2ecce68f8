#include "jobs/jobs.hpp"

namespace tessera {

const std::vector<Job>& all_jobs() {
  static const std::vector<Job> jobs = {detect_job(),
                                        prefilter_train_job(),
                                        tune_job(),
                                        landmarks_job(),
                                        landmarks_train_job(),
                                        expression_train_job(),
                                        ipu_job(),
                                        mcu_job(),
                                        falls_train_job(),
                                        falls_job(),
                                        classify_train_job(),
                                        classify_job(),
                                        pool_job(),
                                        stereo_job(),
                                        unmix_job(),
                                        synth_job()};
  return jobs;
}

}  // namespace tessera
