#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "app/campaign/commands.hpp"
#include "app/campaign/local_study.hpp"
#include "app/campaign/open_campaign.hpp"
#include "app/campaign/slurm_settings.hpp"
#include "app/campaign/standing.hpp"
#include "app/campaign/summary.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "campaign/queue.hpp"
#include "io/campaign/values.hpp"
#include "slurm/scheduler.hpp"
#include "slurm/submission.hpp"
#include "team/stop.hpp"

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
    if (verb == "run" && flags_.get<bool>("fail_fast")) words.emplace_back("--fail-fast");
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
    return {slurm::worker_stage(settings_, {name_, allocation, 0, command("run")}, workers,
                                slurm::array_limit().value_or(default_array_limit))};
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

Findings submit_stages(const std::vector<slurm::Stage>& stages, const Path& output, const std::string& owner,
                       const Words& after) {
  const auto folder =
      output / "slurm" / fmt::format("{:%Y%m%d-%H%M%S}-{:.4}", fmt::localtime(std::time(nullptr)), owner);
  create_directories(folder);
  const auto jobs = slurm::submit(stages, folder, after);
  Index workers = 0;
  for (const auto& stage : stages) {
    for (const auto& script : stage) workers += script.workers;
  }
  return {{{"jobs", jobs}, {"summary_job", jobs.back()}, {"workers", workers}, {"logs", folder.native()}},
          fmt::format("Submitted {} workers as jobs {}, and the summary as job {}\nScripts and logs: {}\n", workers,
                      fmt::join(jobs.begin(), jobs.end() - 1, ", "), jobs.back(), folder.native())};
}

/// Asks often at first, since a small campaign ends in seconds, and then seldom.
void wait_for(const Words& jobs) {
  constexpr double max_silent_seconds = 600;
  catch_stop_signals();
  const Stopwatch waiting;
  Stopwatch silence;
  for (auto job = jobs.rbegin(); job != jobs.rend();) {
    const auto is_queued = slurm::is_in_queue(*job);
    if (is_queued) silence = {};
    if (silence.seconds() > max_silent_seconds)
      throw SystemError("squeue has not answered for 10 minutes; the jobs go on");
    if (is_queued == false) {
      ++job;
      continue;
    }
    for (const Stopwatch pause; pause.seconds() < std::clamp(waiting.seconds() / 20, 0.5, 30.0);) {
      if (stop_signal() != 0) throw Error(ExitCode::stopped, "no longer waiting; the jobs go on");
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }
}

ExitCode submit(const Invocation& invocation, Team& team) {
  const auto& flags = invocation.parameters;
  const auto after = jobs_to_wait_for(flags);
  std::optional<OpenCampaign> open(std::in_place, invocation, team, !after.empty());
  check_writable(open->campaign);
  const auto stages = Scripter(*open, flags).stages(open->survey());
  if (flags.get<bool>("dry_run")) {
    print_scripts(stages, flags);
    return ExitCode::done;
  }

  const auto owner = open->enter().id().owner;
  Findings findings{{{"jobs", Json::array()}, {"summary_job", nullptr}, {"workers", 0}}, "Nothing is left to submit. "};
  if (!stages.empty()) {
    // Here and not in the workers, each of which would retry what another had just failed.
    if (flags.get<bool>("retry_failed")) forget_failures(open->campaign, open->entries);
    findings = submit_stages(stages, open->campaign.output, owner, after);
    if (!flags.get<bool>("json") || !flags.get<bool>("wait"))
      print_report(flags, findings.fields, std::exchange(findings.text, ""));
    if (!flags.get<bool>("wait")) return ExitCode::done;
    std::fflush(stdout);
    open.reset();
    wait_for(findings.fields["jobs"]);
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
       {.name = "fail_fast", .kind = flag, .help = "Each worker starts no more tasks once one has failed"}},
      on_first_rank(submit));
}

}  // namespace tessera
