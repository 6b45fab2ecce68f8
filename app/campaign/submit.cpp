#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "app/campaign/open_campaign.hpp"
#include "app/campaign/status_text.hpp"
#include "app/campaign/summary.hpp"
#include "base/text.hpp"
#include "base/wording.hpp"
#include "campaign/queue.hpp"
#include "io/toml/node.hpp"
#include "slurm/options.hpp"
#include "slurm/scheduler.hpp"
#include "slurm/submission.hpp"

namespace tessera {
namespace {

using campaign::State;
using Words = std::vector<std::string>;

/// Slurm's own default, for a dry run on a machine without it.
constexpr Index default_array_limit = 1001;

/// The campaign's jobs that Slurm still has.
std::vector<slurm::Queued> queued_jobs(const Path& output) {
  if (auto queued = slurm::find_queued(output)) return *queued;
  throw SystemError(fmt::format("squeue does not answer, so it is unknown whether the jobs of {} are still queued",
                                slurm::submissions_folder(output).native()));
}

Words jobs_to_wait_for(std::string typed) {
  if (typed == SubmitOptions().after) return {};
  std::ranges::replace(typed, ',', ':');
  const auto jobs = split(typed, ':');
  for (const auto job : jobs) {
    if (job.empty() || job.find_first_not_of("0123456789_") != std::string_view::npos) {
      throw InputError(fmt::format("--after: '{}' is not the number of a Slurm job", job));
    }
  }
  return {jobs.begin(), jobs.end()};
}

/// Turns what is left of a campaign into batch scripts.
class Scripter {
 public:
  Scripter(const campaign::Campaign& campaign, const SubmitOptions& options, const slurm::Settings& settings,
           const Path& program)
      : campaign_(campaign),
        options_(options),
        settings_(settings),
        program_(campaign::with_home(settings.program.empty() ? program.string() : settings.program)) {
    if (program_.find('/') != std::string::npos) program_ = campaign_.folder / program_;
    name_ = "tessera-" + campaign_.file.stem().native().substr(0, 40);
    std::ranges::replace_if(
        name_, [](unsigned char byte) { return std::isalnum(byte) == 0; }, '-');
  }

  /// None if there is nothing to run.
  [[nodiscard]] std::vector<slurm::Stage> stages(const campaign::Survey& survey) const {
    auto stages = campaign_.study ? point_stages(survey) : worker_stages(survey);
    if (!stages.empty()) stages.push_back(slurm::summary_stage(settings_, name_ + "-summary", command("summarize")));
    return stages;
  }

 private:
  /// An earlier job may yet make or change the inputs, so nothing can be counted as done.
  [[nodiscard]] bool follows_a_job() const { return !jobs_to_wait_for(options_.after).empty(); }

  [[nodiscard]] Words command(const std::string& verb) const {
    Words words = {program_, verb, campaign_.file};
    // A worker that waited for the others' last tasks would hold its allocation idle.
    if (verb == "run") words.emplace_back("--no-wait");
    if (verb == "run" && options_.fail_fast) words.emplace_back("--fail-fast");
    if (verb == "run" && options_.redo_outdated) words.emplace_back("--redo-outdated");
    return words;
  }

  [[nodiscard]] std::vector<slurm::Stage> worker_stages(const campaign::Survey& survey) const {
    const auto allocation = slurm::worker_allocation(settings_, campaign_.ranks_per_task);
    // A task that runs now may be one whose job has just been cancelled.
    const Index tasks = survey.count(State::pending) + survey.count(State::running) +
                        (options_.retry_failed ? survey.count(State::failed) : 0);
    Index workers = settings_.workers;
    if (!follows_a_job()) workers = std::min(workers, divide_up(tasks, allocation.ranks / campaign_.ranks_per_task));
    if (workers == 0) return {};
    Index array_limit = workers;
    for (const auto& cluster : slurm::clusters_asked(settings_))
      array_limit = std::min(array_limit, slurm::array_limit(cluster).value_or(default_array_limit));
    return {slurm::worker_stage(settings_, {name_, allocation, 0, command("run")}, workers, array_limit)};
  }

  /// One after another, so that no point takes bandwidth from the next.
  [[nodiscard]] std::vector<slurm::Stage> point_stages(const campaign::Survey& survey) const {
    const auto& points = campaign_.study->points;
    const auto unfinished = unfinished_points(survey, options_.retry_failed);
    std::vector<slurm::Stage> stages;
    for (Index number = 0; number < std::ssize(points); ++number) {
      if (!follows_a_job() && !std::ranges::binary_search(unfinished, number)) continue;
      const auto& point = points[number];
      const auto name = fmt::format("point-{}", number);
      slurm::ScriptRequest request{
          name_ + "-" + name, slurm::point_allocation(settings_, {point.ranks, point.nodes, point.threads}, point.gpus),
          0, command("run")};
      request.command.insert(request.command.end(), {"--point", std::to_string(number)});
      stages.push_back({{name, slurm::worker_script(settings_, request), slurm::log_pattern(request), 1}});
    }
    return stages;
  }

  const campaign::Campaign& campaign_;
  const SubmitOptions& options_;
  const slurm::Settings& settings_;
  std::string program_;
  std::string name_;
};

Findings show_scripts(const std::vector<slurm::Stage>& stages) {
  Json scripts = Json::array();
  std::string text = stages.empty() ? "# Nothing is left to run.\n" : "";
  for (const auto& stage : stages) {
    for (const auto& script : stage) {
      scripts.push_back({{"name", script.name + ".sh"}, {"text", script.text}});
      text += fmt::format("# ---- {}.sh{}\n{}\n", script.name,
                          &stage == stages.data() ? "" : ", submitted with --dependency=afterany on the jobs above",
                          script.text);
    }
  }
  return {{{"scripts", scripts}}, text};
}

/// A worker reads the campaign once, as it starts, so it serves only the tasks that there were then.
std::string work_of(const OpenCampaign& open, const SubmitOptions& options) {
  campaign::Hash sum = 0;
  for (const auto& entry : open.entries) sum += entry.identity;
  return (jobs_to_wait_for(options.after).empty() ? campaign::to_hex(sum) : "after " + options.after) +
         (options.redo_outdated ? " and outdated" : "");
}

Words workers_among(const slurm::Queued& queued) {
  Words numbers;
  for (const auto& job : queued.jobs) {
    if (job.script != slurm::summary_script) numbers.push_back(job.number);
  }
  return numbers;
}

Json submission_fields(const Words& jobs, Index new_workers, const slurm::Submission& submission) {
  return {{"jobs", jobs},
          {"summary_job", jobs.back()},
          {"workers", new_workers},
          {"logs", submission.folder.native()},
          {"cluster", submission.cluster}};
}

Findings already_queued(const slurm::Queued& queued) {
  const auto jobs = queued.numbers();
  return {submission_fields(jobs, 0, queued.submission),
          fmt::format("Submitted nothing, since jobs {} are still queued for these tasks; tessera cancel ends them\n"
                      "Scripts and logs: {}\n",
                      fmt::join(jobs, ", "), queued.submission.folder.native())};
}

Findings submit_stages(const Call& call, const std::vector<slurm::Stage>& stages,
                       const slurm::Predecessors& predecessors, slurm::Submission submission) {
  create_directories(submission.folder);
  slurm::submit(stages, predecessors, submission);
  if (!submission.remarks.empty()) call.complain(std::string(trim(submission.remarks)));
  Words jobs;
  for (const auto& job : submission.jobs) jobs.push_back(job.number);
  Index workers = 0;
  for (const auto& stage : stages) {
    for (const auto& script : stage) workers += script.workers;
  }
  auto text = fmt::format("Submitted {} as {} {}, and the summary as job {}{}\n", counted(workers, "worker"),
                          jobs.size() == 2 ? "job" : "jobs", fmt::join(jobs.begin(), jobs.end() - 1, ", "), jobs.back(),
                          submission.cluster.empty() ? "" : ", on cluster " + submission.cluster);
  if (!predecessors.to_end.empty()) {
    text += fmt::format("They start after jobs {}, which were submitted for other tasks\n",
                        fmt::join(predecessors.to_end, ", "));
  }
  text += fmt::format("Scripts and logs: {}\n", submission.folder.native());
  return {submission_fields(jobs, workers, submission), text};
}

/// Two sets of workers never run at once: new ones are queued only for new tasks, and behind the old.
Findings submit_unless_queued(const Call& call, const OpenCampaign& open, const std::vector<slurm::Stage>& stages,
                              const Words& clusters, const SubmitOptions& options, bool retries_failures) {
  const auto& output = open.campaign.output;
  const auto name = fmt::format("{:%Y%m%d-%H%M%S}-{:.4}", fmt::localtime(std::time(nullptr)), unique_owner());
  slurm::Submission submission{slurm::submissions_folder(output) / name, work_of(open, options), "", {}};
  slurm::Predecessors predecessors{jobs_to_wait_for(options.after), {}};
  for (const auto& earlier : queued_jobs(output)) {
    const auto workers = workers_among(earlier);
    if (workers.empty()) continue;
    if (earlier.submission.work == submission.work && !retries_failures) return already_queued(earlier);
    // On another cluster their numbers would mean other jobs.
    const auto& cluster = earlier.submission.cluster;
    if (predecessors.to_end.empty() ? std::ranges::count(clusters, cluster) == 0 : cluster != submission.cluster)
      continue;
    submission.cluster = cluster;
    predecessors.to_end.insert(predecessors.to_end.end(), workers.begin(), workers.end());
  }
  // Here and not in the workers, each of which would retry what another had just failed.
  if (retries_failures) forget_failures(open.campaign, open.entries);
  return submit_stages(call, stages, predecessors, submission);
}

/// Asks often at first, since a small campaign ends in seconds, and then seldom.
void wait_for(const Call& call, const Words& jobs, const std::string& cluster) {
  constexpr double max_silent_seconds = 600;
  call.host.catch_signals();
  const Stopwatch waiting;
  Stopwatch silence;
  for (auto job = jobs.rbegin(); job != jobs.rend();) {
    const auto rows = slurm::queue_rows({*job}, cluster);
    if (rows) silence = {};
    if (silence.seconds() > max_silent_seconds)
      throw SystemError("squeue has not answered for 10 minutes; the jobs go on");
    if (rows && rows->empty()) {
      ++job;
      continue;
    }
    for (const Stopwatch pause; pause.seconds() < std::clamp(waiting.seconds() / 20, 0.5, 30.0);) {
      if (call.team.stop().signal() != 0) throw Error(ExitCode::stopped, "no longer waiting; the jobs go on");
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }
}

}  // namespace

Findings submit_campaign(const Call& call, const SubmitOptions& options) {
  const campaign::SurveyOptions surveying{.redo_outdated = options.redo_outdated};
  std::optional<OpenCampaign> open(std::in_place, call, surveying, !jobs_to_wait_for(options.after).empty());
  check_writable(open->campaign);
  const auto settings = open->slurm_settings();
  std::optional<campaign::Survey> survey(open->survey());
  if (const Index adoptable = survey->count(&campaign::TaskStatus::is_adoptable)) {
    call.note(
        fmt::format("the jobs make {} again whose inputs have new times but the same sizes; if they were "
                    "only copied, cancel the jobs, and tessera summarize --adopt keeps the results",
                    counted(adoptable, "result")));
  }
  const auto stages = Scripter(open->campaign, options, settings, call.host.program).stages(*survey);
  if (options.dry_run) return show_scripts(stages);
  const bool retries_failures = options.retry_failed && survey->count(State::failed) > 0;
  survey.reset();

  open->enter();
  Findings findings{{{"jobs", Json::array()}, {"summary_job", nullptr}, {"workers", 0}}, "Nothing is left to submit. "};
  if (!stages.empty()) {
    findings = submit_unless_queued(call, *open, stages, slurm::clusters_asked(settings), options, retries_failures);
    if (!options.wait) return findings;
    call.host.tell_early(findings);
    findings.text.clear();
    open.reset();
    wait_for(call, findings.fields.at("jobs").get<Words>(), findings.fields.at("cluster").get<std::string>());
    open.emplace(call, surveying);
  }
  const auto& owner = open->enter().id().owner;
  survey.emplace(open->survey());
  findings = sum_up(*survey, write_tables(*survey, owner), findings);
  if (survey->count(State::pending) > 0)
    findings.failure_lines +=
        "tessera: the jobs ended with work left; their logs say why, and submitting again goes on\n";
  return findings;
}

Findings cancel_campaign(const Call& call, const NoOptions& /*options*/) {
  refuse_output_folder(call.inputs.front());
  // The jobs may be waiting for their inputs, or be cancelled because of a mistake in the file.
  const auto store = campaign::open_store(campaign::locate(call.inputs.front(), io::read_toml(call.inputs.front())));
  auto all = queued_jobs(store.output);
  // A later submission may be waiting for an earlier one to end.
  std::ranges::reverse(all);
  std::vector<std::string> cancelled;
  for (const auto& queued : all) {
    const auto jobs = queued.numbers();
    if (const auto failure = slurm::cancel(jobs, queued.submission.cluster)) {
      throw SystemError(fmt::format("cannot cancel jobs {}: {}", fmt::join(jobs, ", "), *failure));
    }
    cancelled.insert(cancelled.begin(), jobs.begin(), jobs.end());
  }
  return {{{"cancelled", cancelled}},
          cancelled.empty() ? "No job of this campaign is queued\n"
                            : fmt::format("Cancelled jobs {}. Finished tasks are kept; submit again to go on\n",
                                          fmt::join(cancelled, ", "))};
}

}  // namespace tessera
