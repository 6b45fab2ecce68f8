#include <fmt/core.h>

#include <algorithm>

#include "app/campaign/open_campaign.hpp"
#include "app/campaign/status_text.hpp"
#include "slurm/record.hpp"

namespace tessera {
namespace {

using campaign::State;

constexpr Index max_warnings_in_status = 100;

std::string duration_text(double seconds) {
  if (seconds < 100) return fmt::format("{:.2g} s", seconds);
  if (seconds < 100 * 60) return fmt::format("{:.0f} min", seconds / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

void add_pace(const campaign::Survey& survey, Json& fields, std::string& text) {
  const auto left = static_cast<double>(survey.count(State::pending) + survey.count(State::running));
  const auto rate = survey.tasks_per_second();
  fields["tasks_per_second"] = rate ? Json(*rate) : Json();
  fields["seconds_left"] = left == 0 ? Json(0.0) : Json();
  if (!rate) return;
  fields["seconds_left"] = left / *rate;
  text += fmt::format("Rate: {:.1f} tasks a minute", 60 * *rate);
  if (left > 0) text += fmt::format("; time left at that rate: {}", duration_text(left / *rate));
  text += "\n";
}

void add_running(const campaign::Survey& survey, Json& fields, std::string& text) {
  auto& running = fields["running_tasks"] = Json::array();
  for (std::size_t task = 0; task < survey.entries().size(); ++task) {
    if (survey[task].state != State::running) continue;
    const auto& entry = survey.entries()[task];
    const auto& holder = survey.holder(task);
    running.push_back(task_fields(survey.campaign(), entry));
    const double age = survey.age_seconds(task);
    running.back().update(
        {{"host", holder.host}, {"process", holder.process}, {"slurm_job", holder.slurm_job}, {"age_seconds", age}});
    text += fmt::format("Running: {}, for {} in process {} on {}{}\n", printable_label(survey.campaign(), entry),
                        duration_text(age), holder.process, holder.host,
                        holder.slurm_job.empty() ? "" : ", job " + holder.slurm_job);
  }
  fields["stale_claims"] = survey.stale_claims();
  if (survey.stale_claims() > 0) {
    text += fmt::format("Claims of dead workers: {}. Their tasks count as pending, and the next worker takes them.\n",
                        survey.stale_claims());
  }
}

/// The field is null if Slurm cannot be asked.
void add_queued_jobs(const campaign::Survey& survey, Json& fields, std::string& text) {
  const auto all = slurm::find_queued(survey.campaign().output);
  auto& listed = fields["queued_jobs"] = all ? Json::array() : Json();
  if (!all) {
    const Index left = survey.count(State::pending) + survey.count(State::running);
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

/// Whether the jobs of a `submit --after` are queued.
bool awaits_a_job(const Path& output) {
  const auto all = slurm::find_queued(output);
  return all && std::ranges::any_of(
                    *all, [](const slurm::Queued& queued) { return queued.submission.work.starts_with("after "); });
}

}  // namespace

Findings campaign_status(const Call& call, const NoOptions& /*options*/) {
  std::optional<OpenCampaign> open;
  std::string absence;
  try {
    open.emplace(call);
  } catch (const InputError& error) {
    absence = error.what();
    // Any other mistake is refused again here.
    open.emplace(call, campaign::SurveyOptions{}, true);
    if (!awaits_a_job(open->campaign.output)) throw;
  }
  const auto survey = open->survey();
  auto fields = count_fields(survey);
  const auto warnings = gather_warnings(survey);
  fields.update(warning_fields(survey, warnings));
  auto text = count_text(survey, &warnings);
  add_pace(survey, fields, text);
  if (!absence.empty()) {
    fields["seconds_left"] = nullptr;
    text +=
        fmt::format("An earlier job has yet to make inputs, so there may be more tasks: {}\n", on_one_line(absence));
  }
  add_running(survey, fields, text);
  add_queued_jobs(survey, fields, text);
  auto& failures = fields["failures"] = Json::array();
  for (std::size_t task = 0; task < open->entries.size(); ++task) {
    if (survey[task].state == State::failed)
      failures.emplace_back(task_fields(open->campaign, open->entries[task]))["error"] = survey.cause(task);
  }
  return {std::move(fields), text + warning_text(survey, warnings, max_warnings_in_status) + failure_text(survey)};
}

}  // namespace tessera
