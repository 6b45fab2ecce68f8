#include <fmt/format.h>

#include <csignal>

#include "app/campaign/open_campaign.hpp"
#include "app/campaign/status_text.hpp"
#include "app/campaign/summary.hpp"
#include "base/text.hpp"
#include "base/wording.hpp"
#include "campaign/queue.hpp"
#include "engine/device.hpp"
#include "team/launcher.hpp"
#include "team/shared_folder.hpp"

namespace tessera {
namespace {

using campaign::State;

/// The first `count` of the GPUs that this process may use. CUDA ignores numbers past the last card; ranks then share
/// cards, and the point is marked so.
std::string first_gpus(Index count) {
  const auto visible = environment("CUDA_VISIBLE_DEVICES");
  const auto given = split(visible, ',');
  std::vector<std::string> chosen;
  for (Index gpu = 0; gpu < count && (visible.empty() || gpu < std::ssize(given)); ++gpu) {
    chosen.push_back(visible.empty() ? std::to_string(gpu) : std::string(given[gpu]));
  }
  return fmt::format("{}", fmt::join(chosen, ","));
}

Finished run_point(const Call& call, const campaign::Campaign& campaign, Index number, const RunOptions& options) {
  const auto& point = campaign.study->points[number];
  std::vector<std::string> command = {call.host.program,      "run",    campaign.file, "--point",
                                      std::to_string(number), "--json", "--quiet"};
  if (options.fail_fast) command.emplace_back("--fail-fast");
  if (options.redo_outdated) command.emplace_back("--redo-outdated");
  if (point.ranks > 1) {
    command.insert(command.begin(), {"mpirun", "--bind-to", "none", "-n", std::to_string(point.ranks)});
  }
  auto variables = permissive_mpirun_variables();
  // Within an allocation MPICH's mpirun goes through srun, whose PMIx variables would make the ranks abort.
  variables["SLURM_MPI_TYPE"] = "none";
  if (point.threads > 0) variables["OMP_NUM_THREADS"] = std::to_string(point.threads);
  if (point.gpus > 0) variables["CUDA_VISIBLE_DEVICES"] = first_gpus(point.gpus);
  Process process(command, variables);
  while (call.team.stop().signal() == 0) {
    if (auto finished = process.wait_for(0.1)) return *finished;
  }
  process.signal(SIGUSR1);
  return process.wait();
}

/// Runs each unfinished point of a scaling study on this machine, one after another, in processes of its own.
campaign::RunTally run_study_here(const Call& call, const campaign::Survey& survey, const RunOptions& options) {
  const auto& campaign = survey.campaign();
  const auto& points = campaign.study->points;
  if (points.front().gpus > 0 && !engine::Device::is_gpu()) {
    throw InputError(
        fmt::format("{}: the study is over GPUs, but this tessera was built without CUDA", campaign.file.native()));
  }
  campaign::RunTally tally;
  for (const Index number : unfinished_points(survey, false)) {
    const auto name = to_text(points[number]);
    if (points[number].nodes > 1) {
      call.complain(fmt::format("the point {} needs several nodes, so it is left for tessera submit", name));
      continue;
    }
    call.note(fmt::format("point {} of {}: {}", number + 1, points.size(), name));
    const auto finished = run_point(call, campaign, number, options);
    tally.signalled = call.team.stop().signal() != 0;
    if (const auto report = Json::parse(finished.out, nullptr, false); report.is_object()) {
      tally.tasks_run += report.at("tasks_run").get<Index>();
      tally.queue_seconds += report.at("queue_seconds").get<double>();
      if (options.fail_fast && report.at("failed").get<Index>() > survey.count(State::failed)) break;
    } else if (!tally.signalled) {
      throw SystemError(fmt::format("the point {} ended with code {}:\n{}", name, finished.code, trim(finished.err)));
    }
    if (tally.signalled) break;
  }
  return tally;
}

void write_exit_note(const RunOptions& options, const std::string& owner, ExitCode code) {
  if (!options.exit_note.empty())
    campaign::replace_file(options.exit_note, owner, fmt::format("{}\n", static_cast<int>(code)));
}

campaign::QueueOptions queue_options(const Call& call, const RunOptions& options) {
  return {.fail_fast = options.fail_fast,
          .show_progress = call.host.show_progress,
          .waits = !options.no_wait,
          .point = options.point,
          .give_up =
              [&](const std::string& reason) {
                try {
                  write_exit_note(options, unique_owner(), ExitCode::stopped);
                } catch (const Error&) {
                  // The launcher's own code has to do.
                }
                call.host.give_up(on_one_line(reason));
              },
          .on_long_wait =
              [&](Index tasks) {
                call.note(fmt::format("waiting for {} that other workers hold", counted(tasks, "task")));
              }};
}

/// The tasks of a study's other points are not this run's concern; under --no-wait, nor are those of living workers.
ExitCode verdict(const campaign::Survey& survey, const RunOptions& options, bool signalled) {
  bool has_work_left = false;
  for (std::size_t task = 0; task < survey.entries().size(); ++task) {
    const Index point = survey.entries()[task].point;
    const auto state = survey[task].state;
    const bool is_left = state == State::pending || (state == State::running && !options.no_wait);
    if (is_left && options.point.value_or(point) == point) has_work_left = true;
  }
  if (has_work_left && signalled) return ExitCode::stopped;
  if (exit_code_of(survey) == ExitCode::some_failed) return ExitCode::some_failed;
  return has_work_left ? ExitCode::stopped : ExitCode::done;
}

/// This worker's tasks may be those of an earlier campaign file or archive, whose tables must not replace later ones.
Findings write_tables_afresh(const Call& call, const RunOptions& options, const Path& output,
                             const std::string& owner) {
  auto alone = call.team.alone();
  try {
    const OpenCampaign now({call.inputs, {}, alone, Host()}, {.redo_outdated = options.redo_outdated});
    return now.campaign.output == output ? write_tables(now.survey(), owner) : Findings{};
  } catch (const InputError& error) {
    call.complain(fmt::format("warning: the tables are left as they are: {}", error.what()));
    return {};
  }
}

Findings conclude(const Call& call, const RunOptions& options, OpenCampaign& open, const campaign::RunTally& tally) {
  const auto& owner = open.enter().id().owner;
  const auto survey = open.survey();
  Findings tables;
  // While others work, the last of them to end writes the tables.
  if (survey.count(State::running) == 0 && !options.point) {
    tables = open.may_be_superseded() ? write_tables_afresh(call, options, open.campaign.output, owner)
                                      : write_tables(survey, owner);
  }
  auto findings = sum_up(survey, tables,
                         {{{"tasks_run", tally.tasks_run}, {"queue_seconds", tally.queue_seconds}},
                          fmt::format("Ran {} of ", tally.tasks_run)});
  findings.code = verdict(survey, options, tally.signalled);
  if (findings.code == ExitCode::stopped)
    findings.failure_lines += "tessera: stopped with work left; run again to go on\n";
  write_exit_note(options, owner, findings.code);
  return findings;
}

/// Before the work, while there is still time to stop it.
void tell_of_adoption(const Call& call, const campaign::Survey& survey, bool adopts) {
  Index unknown = 0;
  for (std::size_t task = 0; task < survey.entries().size(); ++task) {
    if (survey[task].lacks_sizes && survey[task].state == State::pending) ++unknown;
  }
  if (adopts && unknown > 0) {
    throw InputError(fmt::format(
        "--adopt: release 0.1 did not record the inputs' sizes for {}; run tessera summarize on the original "
        "and copy its output again, or run without --adopt to make them again",
        counted(unknown, "result")));
  }
  const Index adoptable = survey.count(&campaign::TaskStatus::is_adoptable);
  if (adopts) {
    call.note("adopted " + counted(adoptable, "result"));
  } else if (adoptable > 0) {
    call.note(
        fmt::format("making {} again whose inputs have new times but the same sizes; if they were only "
                    "copied, --adopt keeps the results",
                    counted(adoptable, "result")));
  }
}

}  // namespace

Findings run_campaign(const Call& call, const RunOptions& options) {
  call.host.catch_signals();
  auto& world = call.team;
  OpenCampaign open(call, {options.adopt, options.redo_outdated});
  const auto& campaign = open.campaign;
  if (options.point && (!campaign.study || *options.point >= std::ssize(campaign.study->points))) {
    throw InputError(fmt::format("--point: {} has no point {}", campaign.file.native(), *options.point));
  }
  if (campaign.study && !options.point && world.size() > 1) {
    throw InputError(
        fmt::format("{}: a scaling study starts its own ranks; run it without a launcher", campaign.file.native()));
  }
  const campaign::Presence* presence = nullptr;
  std::optional<campaign::Survey> survey;
  if (world.is_first()) {
    presence = &open.enter();
    if (options.retry_failed) forget_failures(campaign, open.entries);
    tell_of_adoption(call, survey.emplace(open.survey_and_record()), options.adopt);
  }
  // A rank that sees another folder of that name would run every task again, there.
  require_shared_folder(world, campaign.output, presence != nullptr ? presence->id().owner : "");
  const auto tally = campaign.study && !options.point ? run_study_here(call, *survey, options)
                                                      : work_queue(campaign, survey ? &*survey : nullptr, presence,
                                                                   open.liveness, queue_options(call, options), world);
  survey.reset();
  auto findings = world.is_first() ? conclude(call, options, open, tally) : Findings{};
  world.broadcast(std::span(&findings.code, 1));
  return findings;
}

}  // namespace tessera
