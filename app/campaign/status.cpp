#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "app/campaign/commands.hpp"
#include "app/campaign/open_campaign.hpp"
#include "app/campaign/queued_jobs.hpp"
#include "app/campaign/standing.hpp"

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

/// Whether the jobs of a `submit --after` are queued.
bool awaits_a_job(const Path& output) {
  const auto all = slurm::find_queued(output);
  return all && std::ranges::any_of(
                    *all, [](const slurm::Queued& queued) { return queued.submission.work.starts_with("after "); });
}

ExitCode show_status(const Invocation& invocation, Team& team) {
  std::optional<OpenCampaign> open;
  std::string absence;
  try {
    open.emplace(invocation, team);
  } catch (const InputError& error) {
    absence = error.what();
    // Any other mistake is refused again here.
    open.emplace(invocation, team, true);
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
  if (invocation.parameters.get<bool>("json")) {
    fields["failures"] = failure_fields(survey);
  } else {
    text += warning_text(survey, warnings, max_warnings_in_status) + failure_text(survey);
  }
  print_report(invocation.parameters, fields, text);
  return ExitCode::done;
}

}  // namespace

Command status_command() {
  return campaign_command("status", "Count a campaign's tasks, and give its rate, its time left and its failures", {},
                          on_first_rank(show_status));
}

}  // namespace tessera
