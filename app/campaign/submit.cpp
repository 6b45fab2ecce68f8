#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <thread>
#include <tuple>

#include "app/campaign/commands.hpp"
#include "app/campaign/local_study.hpp"
#include "app/campaign/open_campaign.hpp"
#include "app/campaign/queued_jobs.hpp"
#include "app/campaign/slurm_settings.hpp"
#include "app/campaign/standing.hpp"
#include "app/campaign/summary.hpp"
#include "app/commands/terminal.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "campaign/queue.hpp"
#include "io/campaign/values.hpp"
#include "slurm/options.hpp"
#include "slurm/scheduler.hpp"
#include "slurm/submission.hpp"

namespace tessera {
namespace {

using campaign::State;
using Words = std::vector<std::string>;

/// Slurm's own default, for a dry run on a machine without it.
constexpr Index default_array_limit = 1001;

Words jobs_to_wait_for(const Parameters& flags) {
  auto typed = flags.find<std::string>("after");
  if (!typed) return {};
  std::ranges::replace(*typed, ',', ':');
  const auto jobs = split(*typed, ':');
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
  Scripter(const OpenCampaign& open, const Parameters& flags)
      : campaign_(open.campaign), flags_(flags), settings_(slurm_settings(open.file)) {
    name_ = "tessera-" + campaign_.file.stem().native().substr(0, 40);
    std::ranges::replace_if(
        name_, [](unsigned char byte) { return std::isalnum(byte) == 0; }, '-');
  }

  [[nodiscard]] Words clusters() const { return slurm::clusters_asked(settings_); }

  /// None if there is nothing to run.
  [[nodiscard]] std::vector<slurm::Stage> stages(const campaign::Survey& survey) const {
    auto stages = campaign_.study ? point_stages(survey) : worker_stages(survey);
    if (!stages.empty()) stages.push_back(slurm::summary_stage(settings_, name_ + "-summary", command("summarize")));
    return stages;
  }

 private:
  /// An earlier job may yet make or change the inputs, so nothing can be counted as done.
  [[nodiscard]] bool follows_a_job() const { return flags_.find<std::string>("after").has_value(); }

  [[nodiscard]] Words command(const std::string& verb) const {
    auto program = io::with_home(settings_.find<std::string>("program").value_or(this_program()));
    if (program.find('/') != std::string::npos) program = campaign_.folder / program;
    Words words = {program, verb, campaign_.file};
    // A worker that waited for the others' last tasks would hold its allocation idle.
    if (verb == "run") words.emplace_back("--no-wait");
    if (verb == "run" && flags_.get<bool>("fail_fast")) words.emplace_back("--fail-fast");
    if (verb == "run" && flags_.get<bool>("redo_outdated")) words.emplace_back("--redo-outdated");
    return words;
  }

  [[nodiscard]] std::vector<slurm::Stage> worker_stages(const campaign::Survey& survey) const {
    const auto allocation = slurm::worker_allocation(settings_, campaign_.ranks_per_task);
    // A task that runs now may be one whose job has just been cancelled.
    const Index tasks = survey.count(State::pending) + survey.count(State::running) +
                        (flags_.get<bool>("retry_failed") ? survey.count(State::failed) : 0);
    Index workers = settings_.get<Index>("workers");
    if (!follows_a_job()) workers = std::min(workers, divide_up(tasks, allocation.ranks / campaign_.ranks_per_task));
    if (workers == 0) return {};
    Index array_limit = workers;
    for (const auto& cluster : clusters())
      array_limit = std::min(array_limit, slurm::array_limit(cluster).value_or(default_array_limit));
    return {slurm::worker_stage(settings_, {name_, allocation, 0, command("run")}, workers, array_limit)};
  }

  /// One after another, so that no point takes bandwidth from the next.
  [[nodiscard]] std::vector<slurm::Stage> point_stages(const campaign::Survey& survey) const {
    const auto& points = campaign_.study->points;
    const auto unfinished = unfinished_points(survey, flags_.get<bool>("retry_failed"));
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
  const Parameters& flags_;
  Parameters settings_;
  std::string name_;
};

void print_scripts(const std::vector<slurm::Stage>& stages, const Parameters& flags) {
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
  print_report(flags, {{"scripts", scripts}}, text);
}

/// A worker reads the campaign once, as it starts, so it serves only the tasks that there were then.
std::string work_of(const OpenCampaign& open, const Parameters& flags) {
  campaign::Hash sum = 0;
  for (const auto& entry : open.entries) sum += entry.identity;
  const auto after = flags.find<std::string>("after");
  return (after ? "after " + *after : campaign::to_hex(sum)) +
         (flags.get<bool>("redo_outdated") ? " and outdated" : "");
}

Words workers_among(const slurm::Queued& queued) {
  Words numbers;
  for (const auto& job : queued.jobs) {
    if (job.script != slurm::summary_script) numbers.push_back(job.number);
  }
  return numbers;
}

/// The jobs that will finish the campaign.
struct Submitted {
  Words jobs;
  std::string cluster;
  Findings findings;
};

Json submission_fields(const Words& jobs, Index new_workers, const slurm::Submission& submission) {
  return {{"jobs", jobs},
          {"summary_job", jobs.back()},
          {"workers", new_workers},
          {"logs", submission.folder.native()},
          {"cluster", submission.cluster}};
}

Submitted already_queued(const slurm::Queued& queued) {
  const auto jobs = queued.numbers();
  return {jobs,
          queued.submission.cluster,
          {submission_fields(jobs, 0, queued.submission),
           fmt::format("Submitted nothing, since jobs {} are still queued for these tasks; tessera cancel ends them\n"
                       "Scripts and logs: {}\n",
                       fmt::join(jobs, ", "), queued.submission.folder.native())}};
}

Submitted submit_stages(const std::vector<slurm::Stage>& stages, const slurm::Predecessors& predecessors,
                        slurm::Submission submission) {
  create_directories(submission.folder);
  slurm::submit(stages, predecessors, submission);
  Words jobs;
  for (const auto& job : submission.jobs) jobs.push_back(job.number);
  Index workers = 0;
  for (const auto& stage : stages) {
    for (const auto& script : stage) workers += script.workers;
  }
  auto text = fmt::format("Submitted {} workers as jobs {}, and the summary as job {}{}\n", workers,
                          fmt::join(jobs.begin(), jobs.end() - 1, ", "), jobs.back(),
                          submission.cluster.empty() ? "" : ", on cluster " + submission.cluster);
  if (!predecessors.to_end.empty()) {
    text += fmt::format("They start after jobs {}, which were submitted for other tasks\n",
                        fmt::join(predecessors.to_end, ", "));
  }
  text += fmt::format("Scripts and logs: {}\n", submission.folder.native());
  return {jobs, submission.cluster, {submission_fields(jobs, workers, submission), text}};
}

/// Two sets of workers never run at once: new ones are queued only for new tasks, and behind the old.
Submitted submit_unless_queued(const OpenCampaign& open, const std::vector<slurm::Stage>& stages, const Words& clusters,
                               const Parameters& flags, bool retries_failures) {
  const auto& output = open.campaign.output;
  const auto name = fmt::format("{:%Y%m%d-%H%M%S}-{:.4}", fmt::localtime(std::time(nullptr)), unique_owner());
  slurm::Submission submission{slurm::submissions_folder(output) / name, work_of(open, flags), "", {}};
  slurm::Predecessors predecessors{jobs_to_wait_for(flags), {}};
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
  return submit_stages(stages, predecessors, submission);
}

/// Asks often at first, since a small campaign ends in seconds, and then seldom.
void wait_for(const Words& jobs, const std::string& cluster) {
  constexpr double max_silent_seconds = 600;
  catch_stop_signals();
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
      if (signal_flag().signal() != 0) throw Error(ExitCode::stopped, "no longer waiting; the jobs go on");
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }
}

void hint_at_adoption(const campaign::Survey& survey, const Parameters& flags) {
  const Index adoptable = survey.count(&campaign::Standing::is_adoptable);
  if (adoptable == 0 || flags.get<bool>("quiet")) return;
  fmt::print(stderr,
             "tessera: the jobs make {} result(s) again whose inputs have new times but the same sizes; if they were "
             "only copied, cancel the jobs, and tessera summarize --adopt keeps the results\n",
             adoptable);
}

ExitCode submit(const Invocation& invocation, Team& team) {
  const auto& flags = invocation.parameters;
  const auto after = jobs_to_wait_for(flags);
  std::optional<OpenCampaign> open(std::in_place, invocation, team, !after.empty());
  check_writable(open->campaign);
  const auto [stages, clusters, failures] = [&] {
    const Scripter scripter(*open, flags);
    const auto survey = open->survey();
    hint_at_adoption(survey, flags);
    return std::tuple(scripter.stages(survey), scripter.clusters(), survey.count(State::failed));
  }();
  if (flags.get<bool>("dry_run")) {
    print_scripts(stages, flags);
    return ExitCode::done;
  }

  open->enter();
  Findings findings{{{"jobs", Json::array()}, {"summary_job", nullptr}, {"workers", 0}}, "Nothing is left to submit. "};
  if (!stages.empty()) {
    const bool retries_failures = flags.get<bool>("retry_failed") && failures > 0;
    const auto submitted = submit_unless_queued(*open, stages, clusters, flags, retries_failures);
    findings = submitted.findings;
    if (!flags.get<bool>("json") || !flags.get<bool>("wait"))
      print_report(flags, findings.fields, std::exchange(findings.text, ""));
    if (!flags.get<bool>("wait")) return ExitCode::done;
    std::fflush(stdout);
    open.reset();
    wait_for(submitted.jobs, submitted.cluster);
    open.emplace(invocation, team);
  }
  const auto& last_owner = open->enter().id().owner;
  const auto survey = open->survey();
  sum_up(survey, last_owner, true, flags, findings);
  if (survey.count(State::pending) > 0) {
    fmt::print(stderr, "tessera: the jobs ended with work left; their logs say why, and submitting again goes on\n");
  }
  return exit_code_of(survey);
}

}  // namespace

Command submit_command() {
  using enum Parameter::Kind;
  return campaign_command(
      "submit", "Run what is left of a campaign through Slurm",
      {{.name = "dry_run", .kind = flag, .help = "Print the batch scripts, and submit nothing"},
       {.name = "wait", .kind = flag, .help = "Wait for the jobs, and exit as run does"},
       {.name = "after",
        .kind = text,
        .help = "Start once this Slurm job has succeeded; the inputs need not exist yet"},
       retry_failed_flag(),
       redo_outdated_flag(),
       {.name = "fail_fast", .kind = flag, .help = "Each worker starts no more tasks once one has failed"}},
      on_first_rank(submit));
}

}  // namespace tessera
