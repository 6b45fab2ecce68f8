#include "app/campaign/queued_jobs.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace tessera {

std::vector<slurm::Queued> queued_jobs(const Path& output) {
  if (auto queued = slurm::find_queued(output)) return *queued;
  throw SystemError(fmt::format("squeue does not answer, so it is unknown whether the jobs of {} are still queued",
                                slurm::submissions_folder(output).native()));
}

void add_queued_jobs(const campaign::Survey& survey, Json& fields, std::string& text) {
  const auto all = slurm::find_queued(survey.campaign().output);
  auto& listed = fields["queued_jobs"] = all ? Json::array() : Json();
  if (!all) {
    const Index left = survey.count(campaign::State::pending) + survey.count(campaign::State::running);
    if (left > 0) text += "Slurm: squeue does not answer here, so jobs may be queued\n";
    return;
  }
  for (const auto& [submission, jobs] : *all) {
    for (const auto& job : jobs) {
      listed.push_back({{"job", job.number},
                        {"cluster", submission.cluster},
                        {"script", job.script},
                        {"running", job.running},
                        {"pending", job.pending},
                        {"reason", job.reason}});
      text += fmt::format("Slurm job {}{}, {}: {} running, {} pending{}\n", job.number,
                          submission.cluster.empty() ? "" : " on " + submission.cluster, job.script, job.running,
                          job.pending, job.reason.empty() ? "" : " (" + job.reason + ")");
    }
  }
}

}  // namespace tessera
