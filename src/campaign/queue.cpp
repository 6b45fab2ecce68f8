#include "campaign/queue.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "campaign/store.hpp"
#include "campaign/worker.hpp"

namespace tessera::campaign {
namespace {

constexpr double long_wait_seconds = 2;

Index ranks_per_team(const Campaign& campaign, const QueueOptions& options, const Team& world) {
  if (options.point) {
    const Index ranks = campaign.study->points[*options.point].ranks;
    if (ranks == world.size()) return ranks;
    throw InputError(fmt::format("point {} of the study needs {} ranks, not {}", *options.point, ranks, world.size()));
  }
  // A campaign written for a cluster still runs on a laptop: results do not depend on the size of a team.
  const Index ranks = std::min<Index>(campaign.ranks_per_task, world.size());
  if (world.size() % ranks == 0) return ranks;
  throw InputError(fmt::format("{}: {} ranks do not form teams of ranks_per_task = {}; launch a multiple of that",
                               campaign.file.native(), world.size(), ranks));
}

/// Between rounds, the first rank waits for the launch's other teams: rightly so while one of them is at a task.
Watchdog::Watch watch_between_rounds(const Campaign& campaign, const std::vector<std::string>& launched_workers) {
  const Store store(campaign.output);
  const auto& limits = campaign.time_limits;
  const Liveness liveness(
      store, [](const std::string& /*job*/) { return false; }, limits.heartbeat_seconds);
  const std::set own(launched_workers.begin(), launched_workers.end());
  return {.subject = "waiting for the other ranks",
          .max_idle_seconds = limits.progress_seconds,
          .has_cause_to_wait = [store, liveness, own, since_ns = Index{0}]() mutable {
            const bool is_at_work = std::ranges::any_of(read_claims(store), [&](const auto& claim) {
              const auto& holder = claim.second;
              return own.contains(holder.name()) &&
                     (!liveness.is_dead(holder) || liveness.was_alive_after(holder, since_ns));
            });
            if (is_at_work) since_ns = steady_now_ns();
            return is_at_work;
          }};
}

/// Short at first, since a small task ends soon; never so long that a heartbeat is missed.
void pause_after(double waited_seconds, const TimeLimits& limits, const StopFlag& stop) {
  const double longest = std::min(beat_seconds(limits.heartbeat_seconds), limits.progress_seconds / 4);
  const double seconds = std::min(0.02 + waited_seconds / 10, longest);
  for (const Stopwatch pause; pause.seconds() < seconds && stop.signal() == 0;)
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

}  // namespace

RunTally work_queue(const Campaign& campaign, const Survey* survey, const Presence* presence, const Liveness& liveness,
                    const QueueOptions& options, Team& world) {
  const Store store(campaign.output);
  const auto ranks = static_cast<int>(ranks_per_team(campaign, options, world));
  auto latest_failure = fresh_stamp_of(store.latest_failure);
  world.broadcast(std::span(&latest_failure, 1));
  const WorkRules rules{options.fail_fast ? std::optional(latest_failure) : std::nullopt, options.point.has_value()};
  auto team = world.split(ranks);
  const std::size_t teams = world.size() / ranks;

  std::optional<Presence> own_presence;
  if (team.is_first() && !world.is_first())
    presence = &own_presence.emplace(store, campaign.time_limits.heartbeat_seconds);
  const auto launched_workers = world.gather(presence == nullptr ? "" : presence->id().name());
  const auto between_rounds =
      world.is_first() && world.size() > 1 ? watch_between_rounds(campaign, launched_workers) : Watchdog::Watch{};
  Watchdog watchdog(campaign.time_limits, [&](const std::string& reason) {
    if (presence != nullptr) presence->withdraw();
    options.give_up(reason);
  });

  std::optional<Backlog> backlog;
  if (world.is_first()) backlog.emplace(*survey, liveness, options.point, options.waits);
  std::optional<Worker> worker;
  Progress progress(options.show_progress);
  bool has_told_of_wait = false;
  for (Stopwatch idle;;) {
    watchdog.watch(between_rounds);
    Index stopping = world.stop().signal() != 0 || (team.is_first() && rules.forbid_more(store)) ? 1 : 0;
    world.max(std::span(&stopping, 1));
    if (stopping == 1) break;
    auto round = world.is_first() ? backlog->next_round() : Backlog::Round{};
    world.broadcast_resized(round.offers);
    world.broadcast(std::span(&round.awaited, 1));
    const auto& offers = round.offers;
    if (offers.empty()) {
      if (round.awaited == 0) break;
      if (world.is_first() && idle.seconds() > long_wait_seconds && !std::exchange(has_told_of_wait, true)) {
        progress.clear();
        options.on_long_wait(round.awaited);
      }
      pause_after(idle.seconds(), campaign.time_limits, world.stop());
      continue;
    }
    team.together([&] {
      if (!worker) worker.emplace(campaign, team, presence, watchdog, rules);
    });
    progress.begin("tasks", divide_up(std::ssize(offers), static_cast<Index>(teams)));
    worker->work(offers, offers.size() * (world.rank() / ranks) / teams, progress);
    idle = {};
  }

  std::array<double, 3> sums = {worker ? static_cast<double>(worker->tasks_run()) : 0,
                                worker ? worker->queue_seconds() : 0, static_cast<double>(world.stop().signal())};
  world.sum(std::span<double>(sums));
  watchdog.watch({});
  return {static_cast<Index>(sums[0]), sums[1], sums[2] > 0};
}

void forget_failures(const Campaign& campaign, const std::vector<Entry>& entries) {
  const Store store(campaign.output);
  const auto failures = read_failures(store);
  for (const auto& entry : entries) {
    if (failures.contains(entry.name) && remove(failure_file(store, entry))) forget_setbacks(store, entry.name);
  }
}

}  // namespace tessera::campaign
