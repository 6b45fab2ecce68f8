#pragma once

#include <vector>

#include "base/job.hpp"

namespace tessera {

Job unmix_job();
Job pool_job();
Job synth_job();
Job stereo_job();
Job detect_job();
Job prefilter_train_job();
Job tune_job();
Job landmarks_job();
Job landmarks_train_job();
Job expression_train_job();
Job falls_job();
Job falls_train_job();
Job classify_job();
Job classify_train_job();
Job ipu_job();
Job mcu_job();

/// Every job, in the order of `--help`.
const std::vector<Job>& all_jobs();

}  // namespace tessera
