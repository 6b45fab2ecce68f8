#include "campaign/worker.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <random>

#include "team/stop.hpp"

namespace tessera::campaign {
namespace {

/// After so many, nearly all tasks are taken; one rank then finds the rest, which spares the file server.
constexpr int max_misses_in_a_row = 32;
/// A full disk or a broken GPU would otherwise fail every task in the queue.
constexpr int max_system_failures_in_a_row = 3;
constexpr Index no_task = -1;
constexpr Index told_to_stop = -2;

}  // namespace

/// Visits each offer once. Neighbours share an input, so it goes in order until it runs into another worker.
class Worker::Walk {
 public:
  Walk(std::size_t count, std::size_t start) : seen_(count), unseen_(count), place_(start) {}

  std::optional<std::size_t> peek() {
    if (unseen_ == 0) return std::nullopt;
    for (place_ %= seen_.size(); seen_[place_];) place_ = (place_ + 1) % seen_.size();
    return place_;
  }

  std::optional<std::size_t> next() {
    if (!peek()) return std::nullopt;
    seen_[place_] = true;
    --unseen_;
    return place_;
  }

  void jump() { place_ = random_(); }

 private:
  std::vector<bool> seen_;
  std::size_t unseen_;
  std::size_t place_;
  std::minstd_rand random_{std::random_device()()};
};

bool is_still_open(const Campaign& campaign, const Offer& offer) {
  return stamp_of(result_of(campaign, offer.entry)) == offer.result &&
         !stamp_of(failure_file(Store(campaign.output), offer.entry)).exists();
}

Worker::Worker(const Campaign& campaign, Team& team, const Presence* presence, WorkRules rules)
    : campaign_(campaign), team_(team), store_(campaign.output), rules_(rules) {
  if (team.is_first()) {
    owner_ = presence->id().owner;
    claims_.emplace(store_, presence->id());
    journal_.emplace(store_, owner_);
  }
  team.broadcast_resized(owner_);
  runner_ = campaign.job->make_runner(team);
}

Worker::~Worker() = default;

bool Worker::must_stop() const {
  return rules_.stop_after_failure && stamp_of(store_.latest_failure) != *rules_.stop_after_failure;
}

std::optional<std::size_t> Worker::claim_next(std::span<const Offer> offers, Walk& walk) {
  for (int misses = 0; misses < max_misses_in_a_row; ++misses) {
    const auto place = walk.next();
    if (!place) break;
    const auto& offer = offers[*place];
    if (claims_->take(offer.entry)) {
      // Only under the claim is the answer sure to last.
      if (is_still_open(campaign_, offer)) return place;
      claims_->release(offer.entry);
    }
    if (!rules_.timed) walk.jump();
  }
  return std::nullopt;
}

bool Worker::work(std::span<const Offer> offers, std::size_t start, Progress& progress) {
  Walk walk(offers.size(), start);
  std::array<Index, 2> places{};  // this task and the likely next
  team_.together([&] {
    for (;;) {
      Index stopping = stop_signal() != 0 || (team_.is_first() && must_stop()) ? 1 : 0;
      team_.max(std::span(&stopping, 1));
      places = {stopping == 1 ? told_to_stop : no_task, no_task};
      if (team_.is_first() && stopping == 0) {
        const Stopwatch claiming;
        if (const auto place = claim_next(offers, walk)) places[0] = static_cast<Index>(*place);
        if (const auto place = walk.peek()) places[1] = static_cast<Index>(*place);
        queue_seconds_ += claiming.seconds();
      }
      team_.broadcast(std::span<Index>(places));
      if (places[0] < 0) break;
      run(offers[places[0]].entry, places[1] < 0 ? nullptr : &offers[places[1]].entry);
      progress.advance();
    }
    wait_until_unsettled(0);
  });
  return places[0] != told_to_stop;
}

void Worker::run(const Entry& entry, const Entry* next) {
  const auto task = task_of(campaign_, entry, owner_);
  const Index started_ns = now_ns();
  std::shared_future<Outcome> outcome;
  bool has_failed = false;
  try {
    team_.together([&] { outcome = start(entry, task, next); });
  } catch (const Error&) {
    std::promise<Outcome> failure;
    failure.set_exception(std::current_exception());
    outcome = failure.get_future();
    has_failed = true;
  }
  if (!team_.is_first()) return;
  unsettled_.push_back(settler_.post(
      [this, entry, result = task.output, started_ns, outcome] { settle(entry, result, started_ns, outcome); }));
  // Two results may be on their way to the disk while the next task computes.
  wait_until_unsettled(has_failed || rules_.timed ? 0 : 2);
}

std::shared_future<Outcome> Worker::start(const Entry& entry, const Task& task, const Entry* next) {
  if (team_.is_first()) {
    create_directories(task.output.parent_path());
    campaign_.job->check(task);
  }
  team_.agree();
  Progress unseen(false);
  if (rules_.timed && !(warmed_by_ && warmed_by_->source == entry.source && warmed_by_->setting == entry.setting)) {
    auto rehearsal = task;
    rehearsal.keeps_files = false;
    runner_->run(rehearsal, unseen).get();
    warmed_by_ = entry;
  }
  if (next != nullptr && !rules_.timed) runner_->prefetch(task_of(campaign_, *next, owner_));
  return runner_->run(task, unseen);
}

void Worker::settle(const Entry& entry, const Path& result, Index started_ns,
                    const std::shared_future<Outcome>& outcome) {
  outcome.wait();
  const Stopwatch settling;
  std::optional<Error> failure;
  try {
    outcome.get();
  } catch (const std::exception& exception) {
    failure = as_error(exception);
  }
  if (!failure) {
    const auto& summary = outcome.get().summary;
    journal_->append({entry.name, entry.identity, entry.slot, stamp_of(result), started_ns, now_ns(),
                      failed_items(Json::parse(summary))},
                     summary);
  }
  const bool was_stopped = failure && failure->code() == ExitCode::stopped;
  if (failure && !was_stopped) {
    claims_->fail(entry, failure->what());
  } else {
    claims_->release(entry);
  }
  if (!was_stopped) ++tasks_run_;
  queue_seconds_ += settling.seconds();
  system_failures_in_a_row_ = failure && failure->code() == ExitCode::failure ? system_failures_in_a_row_ + 1 : 0;
  if (system_failures_in_a_row_ == max_system_failures_in_a_row) {
    throw SystemError(fmt::format("{} tasks in a row failed through no fault of their inputs, so this worker stops: {}",
                                  max_system_failures_in_a_row, failure->what()));
  }
}

void Worker::wait_until_unsettled(std::size_t most) {
  while (unsettled_.size() > most) {
    const auto oldest = unsettled_.front();
    unsettled_.pop_front();
    oldest.get();
  }
}

}  // namespace tessera::campaign
