#pragma once

#include <string>
#include <vector>

#include "campaign/survey.hpp"
#include "slurm/record.hpp"

namespace tessera {

/// The campaign's jobs that Slurm still has. Throws if it cannot be asked.
std::vector<slurm::Queued> queued_jobs(const Path& output);

/// For `status`: a line for each job, and the field `queued_jobs`, which is null if Slurm cannot be asked.
void add_queued_jobs(const campaign::Survey& survey, Json& fields, std::string& text);

}  // namespace tessera
