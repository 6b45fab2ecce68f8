#include <fmt/core.h>

#include <cstdlib>

#include "app/campaign/commands.hpp"
#include "app/campaign/local_study.hpp"
#include "app/campaign/open_campaign.hpp"
#include "app/campaign/standing.hpp"
#include "app/campaign/summary.hpp"
#include "app/commands/terminal.hpp"
#include "campaign/queue.hpp"
#include "team/shared_folder.hpp"

namespace tessera {
namespace {

using campaign::State;

void write_exit_note(const Parameters& flags, const std::string& owner, ExitCode code) {
  if (const auto note = flags.find<std::string>("exit_note"))
    campaign::replace_file(*note, owner, fmt::format("{}\n", static_cast<int>(code)));
}

/// The main thread is stuck, perhaps in MPI, so nothing can be unwound. The launcher ends the other ranks.
[[noreturn]] void give_up(const Parameters& flags, const std::string& reason) {
  fmt::print(stderr, "tessera: {}\ntessera: stopped with work left; other workers, or the next run, take over\n",
             on_one_line(reason));
  try {
    write_exit_note(flags, unique_owner(), ExitCode::stopped);
  } catch (const Error&) {
    // The launcher's own code has to do.
  }
  std::_Exit(static_cast<int>(ExitCode::stopped));
}

campaign::RunOptions options_of(const Parameters& flags, const campaign::Campaign& campaign, const Team& world) {
  const campaign::RunOptions options{
      .fail_fast = flags.get<bool>("fail_fast"),
      .quiet = flags.get<bool>("quiet"),
      .show_progress = progress_on_stderr(world.is_first() && !flags.get<bool>("quiet")),
      .waits = !flags.get<bool>("no_wait"),
      .point = flags.find<Index>("point"),
      .redo_outdated = flags.get<bool>("redo_outdated"),
      .give_up = [&flags](const std::string& reason) { give_up(flags, reason); },
      .on_long_wait =
          [&flags](Index tasks) {
            if (!flags.get<bool>("quiet"))
              fmt::print(stderr, "tessera: waiting for {} task(s) that other workers hold\n", tasks);
          }};
  if (options.point && (!campaign.study || *options.point >= std::ssize(campaign.study->points))) {
    throw InputError(fmt::format("--point: {} has no point {}", campaign.file.native(), *options.point));
  }
  if (campaign.study && !options.point && world.size() > 1) {
    throw InputError(
        fmt::format("{}: a scaling study starts its own ranks; run it without a launcher", campaign.file.native()));
  }
  return options;
}

/// The tasks of a study's other points are not this run's concern; under --no-wait, nor are those of living workers.
ExitCode verdict(const campaign::Survey& survey, const campaign::RunOptions& options, bool signalled) {
  bool has_work_left = false;
  for (std::size_t task = 0; task < survey.entries().size(); ++task) {
    const Index point = survey.entries()[task].point;
    const auto state = survey[task].state;
    const bool is_left = state == State::pending || (state == State::running && options.waits);
    if (is_left && options.point.value_or(point) == point) has_work_left = true;
  }
  if (has_work_left && signalled) return ExitCode::stopped;
  if (exit_code_of(survey) == ExitCode::some_failed) return ExitCode::some_failed;
  return has_work_left ? ExitCode::stopped : ExitCode::done;
}

/// This worker's tasks may be those of an earlier campaign file or archive, whose tables must not replace later ones.
Findings write_tables_afresh(Invocation invocation, const Team& world, const Path& output, const std::string& owner) {
  invocation.parameters.set("quiet", true);
  invocation.parameters.set("adopt", false);
  auto alone = world.alone();
  try {
    const OpenCampaign now(invocation, alone);
    return now.campaign.output == output ? write_tables(now.survey(), owner) : Findings{};
  } catch (const InputError& error) {
    fmt::print(stderr, "tessera: warning: the tables are left as they are: {}\n", error.what());
    return {};
  }
}

ExitCode conclude(OpenCampaign& open, const Invocation& invocation, const Team& world,
                  const campaign::RunOptions& options, const campaign::RunTally& tally) {
  const auto& flags = invocation.parameters;
  const auto& owner = open.enter().id().owner;
  const auto survey = open.survey();
  Findings tables;
  // While others work, the last of them to end writes the tables.
  if (survey.count(State::running) == 0 && !options.point) {
    tables = open.may_be_superseded() ? write_tables_afresh(invocation, world, open.campaign.output, owner)
                                      : write_tables(survey, owner);
  }
  print_findings(survey, flags,
                 {{{"tasks_run", tally.tasks_run}, {"queue_seconds", tally.queue_seconds}},
                  fmt::format("Ran {} of ", tally.tasks_run)},
                 tables);
  const auto code = verdict(survey, options, tally.signalled);
  if (code == ExitCode::stopped) fmt::print(stderr, "tessera: stopped with work left; run again to go on\n");
  write_exit_note(flags, owner, code);
  return code;
}

/// Before the work, while there is still time to stop it.
void tell_of_adoption(const campaign::Survey& survey, const Parameters& flags) {
  const bool adopts = flags.get<bool>("adopt");
  Index unknown = 0;
  for (std::size_t task = 0; task < survey.entries().size(); ++task) {
    if (survey[task].lacks_sizes && survey[task].state == State::pending) ++unknown;
  }
  if (adopts && unknown > 0) {
    throw InputError(fmt::format(
        "--adopt: {} result(s) of release 0.1 do not record their inputs' sizes; run tessera summarize on the original "
        "and copy its output again, or run without --adopt to make them again",
        unknown));
  }
  if (flags.get<bool>("quiet")) return;
  const Index adoptable = survey.count(&campaign::Standing::is_adoptable);
  if (adopts) {
    fmt::print(stderr, "tessera: adopted {} result(s)\n", adoptable);
  } else if (adoptable > 0) {
    fmt::print(stderr,
               "tessera: making {} result(s) again whose inputs have new times but the same sizes; if they were only "
               "copied, --adopt keeps the results\n",
               adoptable);
  }
}

ExitCode run_campaign(const Invocation& invocation, Team& world) {
  catch_stop_signals();
  const auto& flags = invocation.parameters;
  OpenCampaign open(invocation, world);
  const auto options = options_of(flags, open.campaign, world);
  const campaign::Presence* presence = nullptr;
  std::optional<campaign::Survey> survey;
  if (world.is_first()) {
    presence = &open.enter();
    if (flags.get<bool>("retry_failed")) forget_failures(open.campaign, open.entries);
    tell_of_adoption(survey.emplace(open.survey_and_record()), flags);
  }
  // A rank that sees another folder of that name would run every task again, there.
  require_shared_folder(world, open.campaign.output, presence != nullptr ? presence->id().owner : "");
  const auto tally = open.campaign.study && !options.point ? run_study_here(*survey, options)
                                                           : work_queue(open.campaign, survey ? &*survey : nullptr,
                                                                        presence, open.liveness, options, world);
  survey.reset();
  auto code = world.is_first() ? conclude(open, invocation, world, options, tally) : ExitCode::done;
  // A launcher may kill this rank as soon as another exits with a code other than 0.
  std::fflush(stdout);
  world.broadcast(std::span(&code, 1));
  return code;
}

}  // namespace

Command run_command() {
  using enum Parameter::Kind;
  return campaign_command(
      "run", "Run what is left of a campaign here, alone or under mpirun",
      {retry_failed_flag(),
       redo_outdated_flag(),
       adopt_flag(),
       {.name = "fail_fast", .kind = flag, .help = "Start no more tasks once one has failed"},
       {.name = "no_wait", .kind = flag, .help = "Leave once other living workers hold all tasks that are left"},
       {.name = "point",
        .kind = integer,
        .help = "Run only this point of a scaling study, counted from 0, on the launched ranks",
        .min = 0},
       {.name = "exit_note",
        .kind = text,
        .help = "Also write the exit code here, for scripts whose launcher may hide it",
        .takes_file = true}},
      run_campaign);
}

}  // namespace tessera
