#include <fmt/core.h>

#include "app/campaign/commands.hpp"
#include "app/campaign/local_study.hpp"
#include "app/campaign/open_campaign.hpp"
#include "app/campaign/standing.hpp"
#include "app/campaign/summary.hpp"
#include "campaign/queue.hpp"
#include "team/stop.hpp"

namespace tessera {
namespace {

using campaign::State;

campaign::RunOptions options_of(const Parameters& flags, const campaign::Campaign& campaign, const Team& world) {
  const campaign::RunOptions options{flags.get<bool>("fail_fast"), flags.get<bool>("quiet"),
                                     !flags.get<bool>("no_wait"), flags.find<Index>("point")};
  if (options.point && (!campaign.study || *options.point >= std::ssize(campaign.study->points))) {
    throw InputError(fmt::format("--point: {} has no point {}", campaign.file.native(), *options.point));
  }
  if (campaign.study && !options.point && world.size() > 1) {
    throw InputError(
        fmt::format("{}: a scaling study starts its own ranks; run it without a launcher", campaign.file.native()));
  }
  return options;
}

/// Tasks that other living workers hold, or that belong to other points of a study, are not this run's concern.
ExitCode verdict(const campaign::Survey& survey, const campaign::RunOptions& options, bool signalled) {
  bool has_work_left = false;
  for (std::size_t task = 0; task < survey.entries().size(); ++task) {
    const Index point = survey.entries()[task].point;
    if (survey[task].state == State::pending && options.point.value_or(point) == point) has_work_left = true;
  }
  if (has_work_left && signalled) return ExitCode::stopped;
  if (exit_code_of(survey) == ExitCode::some_failed) return ExitCode::some_failed;
  return has_work_left ? ExitCode::stopped : ExitCode::done;
}

ExitCode conclude(OpenCampaign& open, const Parameters& flags, const campaign::RunOptions& options,
                  const campaign::RunTally& tally) {
  const auto& owner = open.enter().id().owner;
  const auto survey = open.survey();
  // While others work, the last of them to end writes the summary; an older one could otherwise replace a newer.
  sum_up(survey, owner, survey.count(State::running) == 0 && !options.point, flags,
         {{{"tasks_run", tally.tasks_run}, {"queue_seconds", tally.queue_seconds}},
          fmt::format("Ran {} of ", tally.tasks_run)});
  const auto code = verdict(survey, options, tally.signalled);
  if (code == ExitCode::stopped) fmt::print(stderr, "tessera: stopped with work left; run again to go on\n");
  if (const auto note = flags.find<std::string>("exit_note")) {
    campaign::replace_file(*note, owner, fmt::format("{}\n", static_cast<int>(code)));
  }
  return code;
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
    campaign::JournalWriter journal(open.store, presence->id().owner);
    survey.emplace(open.survey()).record_unjournaled(journal);
  }
  const auto tally = open.campaign.study && !options.point ? run_study_here(*survey, options)
                                                           : work_queue(open.campaign, survey ? &*survey : nullptr,
                                                                        presence, open.liveness, options, world);
  survey.reset();
  auto code = world.is_first() ? conclude(open, flags, options, tally) : ExitCode::done;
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
