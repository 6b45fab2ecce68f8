#include "campaign/queue.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "campaign/worker.hpp"
#include "team/stop.hpp"

namespace tessera::campaign {
namespace {

/// The first rank's view of what is left, from round to round.
class Backlog {
 public:
  Backlog(const Survey& survey, const Liveness& liveness, const RunOptions& options)
      : campaign_(survey.campaign()), store_(campaign_.output), liveness_(liveness), waits_(options.waits) {
    for (std::size_t task = 0; task < survey.entries().size(); ++task) {
      const auto& entry = survey.entries()[task];
      const bool is_left = survey[task].state == State::pending || survey[task].state == State::running;
      if (is_left && options.point.value_or(entry.point) == entry.point) open_.push_back({entry, survey[task].result});
    }
  }

  /// The tasks that nobody holds. While there are none, waits until each holder has shown itself alive or dead.
  std::vector<Offer> next_round() {
    const Index asked_ns = now_ns();
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(250))) {
      for (const Hash name : clear_after_the_dead(store_, liveness_)) interrupted_.insert(name);
      const auto claims = read_claims(store_);
      if (std::exchange(is_stale_, true)) {
        std::erase_if(open_, [&](const Offer& offer) { return !is_still_open(campaign_, offer); });
      }
      std::vector<Offer> offers;
      bool is_in_doubt = false;
      for (const auto& offer : open_) {
        const auto claim = claims.find(offer.entry.name);
        if (claim == claims.end()) offers.push_back(offer);
        if (claim != claims.end() && (waits_ || !liveness_.was_alive_after(claim->second, asked_ns)))
          is_in_doubt = true;
      }
      // A task may be what killed its last worker, so it goes after the others.
      std::stable_partition(offers.begin(), offers.end(),
                            [&](const Offer& offer) { return !interrupted_.contains(offer.entry.name); });
      if (!offers.empty() || !is_in_doubt || stop_signal() != 0) return offers;
    }
  }

 private:
  const Campaign& campaign_;
  Store store_;
  const Liveness& liveness_;
  bool waits_;
  std::vector<Offer> open_;
  std::set<Hash> interrupted_;
  bool is_stale_ = false;
};

Index ranks_per_team(const Campaign& campaign, const RunOptions& options, const Team& world) {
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

}  // namespace

RunTally work_queue(const Campaign& campaign, const Survey* survey, const Presence* presence, const Liveness& liveness,
                    const RunOptions& options, Team& world) {
  const Store store(campaign.output);
  const auto ranks = static_cast<int>(ranks_per_team(campaign, options, world));
  auto latest_failure = stamp_of(store.latest_failure);
  world.broadcast(std::span(&latest_failure, 1));
  auto team = world.split(ranks);
  const std::size_t teams = world.size() / ranks;

  std::optional<Backlog> backlog;
  if (world.is_first()) backlog.emplace(*survey, liveness, options);
  std::optional<Presence> own_presence;
  std::optional<Worker> worker;
  Progress progress(world.is_first() && !options.quiet);
  for (Index stopped = 0; stopped == 0; world.max(std::span(&stopped, 1))) {
    auto offers = world.is_first() ? backlog->next_round() : std::vector<Offer>();
    world.broadcast_resized(offers);
    if (offers.empty()) break;
    team.together([&] {
      if (worker) return;
      if (team.is_first() && !world.is_first()) presence = &own_presence.emplace(store);
      worker.emplace(
          campaign, team, presence,
          WorkRules{options.fail_fast ? std::optional(latest_failure) : std::nullopt, options.point.has_value()});
    });
    progress.begin("tasks", divide_up(std::ssize(offers), static_cast<Index>(teams)));
    stopped = worker->work(offers, offers.size() * (world.rank() / ranks) / teams, progress) ? 0 : 1;
  }

  std::array<double, 3> sums = {worker ? static_cast<double>(worker->tasks_run()) : 0,
                                worker ? worker->queue_seconds() : 0, static_cast<double>(stop_signal())};
  world.sum(std::span<double>(sums));
  return {static_cast<Index>(sums[0]), sums[1], sums[2] > 0};
}

void forget_failures(const Campaign& campaign, const std::vector<Entry>& entries) {
  const Store store(campaign.output);
  const auto failures = read_failures(store);
  for (const auto& entry : entries) {
    if (failures.contains(entry.name)) remove(failure_file(store, entry));
  }
}

}  // namespace tessera::campaign
