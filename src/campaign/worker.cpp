#include "campaign/worker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <nlohmann/json.hpp>
#include <random>

#include "base/version.hpp"
#include "campaign/store.hpp"

namespace tessera::campaign {
namespace {

/// After so many, nearly all tasks are taken; one rank then finds the rest, which spares the file server.
constexpr int max_misses_in_a_row = 32;
/// A full disk or a broken GPU would otherwise fail every task in the queue.
constexpr int max_system_failures_in_a_row = 3;
constexpr Index no_task = -1;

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

bool WorkRules::forbid_more(const Store& store) const {
  return stop_after_failure && fresh_stamp_of(store.latest_failure) != *stop_after_failure;
}

Worker::Worker(const Campaign& campaign, Team& team, const Presence* presence, Watchdog& watchdog, WorkRules rules)
    : campaign_(campaign),
      team_(team),
      store_(campaign.output),
      watchdog_(watchdog),
      rules_(rules),
      auto_memory_bytes_(team.auto_memory_bytes()),
      context_(team) {
  if (team.is_first()) {
    owner_ = presence->id().owner;
    is_slurm_job_ = !presence->id().slurm_job.empty();
    claims_.emplace(store_, presence->id());
    journal_.emplace(store_, owner_);
  }
  team.broadcast_resized(owner_);
}

Worker::~Worker() = default;

std::optional<std::size_t> Worker::claim_next(std::span<const Offer> offers, Walk& walk) {
  for (int misses = 0; misses < max_misses_in_a_row; ++misses) {
    const auto place = walk.next();
    if (!place) break;
    if (claims_->take(offers[*place].entry) && is_to_run(offers[*place])) return place;
    if (!rules_.timed) walk.jump();
  }
  return std::nullopt;
}

bool Worker::is_to_run(const Offer& offer) {
  const auto& entry = offer.entry;
  // Only under the claim are the answers sure to last. After a new setback, the task waits for a later round.
  const Setbacks setbacks(store_, entry.name);
  if (setbacks.count() > offer.setbacks || !is_still_open(campaign_, offer)) {
    claims_->release(entry);
    return false;
  }
  const auto cause = setbacks.cause_to_give_up();
  if (!cause) return true;
  claims_->fail(entry, {*cause, origin_of(campaign_, entry, auto_memory_bytes_).allowance});
  forget_setbacks(store_, entry.name);
  return false;
}

void Worker::watch(const Offer* offer) {
  if (!team_.is_first()) return;
  const auto& limits = campaign_.time_limits;
  // A lone rank has no host to lose. A step that is only slow gets through on a later attempt, with more patience.
  const double patience =
      team_.size() == 1 ? HUGE_VAL : std::pow(4, offer == nullptr ? 0 : std::min<Index>(offer->setbacks, 2));
  watchdog_.watch({offer == nullptr ? "between tasks" : label_of(campaign_, offer->entry),
                   patience * limits.progress_seconds, offer == nullptr ? HUGE_VAL : limits.task_seconds});
}

void Worker::work(std::span<const Offer> offers, std::size_t start, Progress& progress) {
  Walk walk(offers.size(), start);
  watch(nullptr);
  team_.together([&] {
    for (;;) {
      Index stopping = team_.stop().signal() != 0 || (team_.is_first() && rules_.forbid_more(store_)) ? 1 : 0;
      team_.max(std::span(&stopping, 1));
      std::array<Index, 2> places = {no_task, no_task};  // this task and the likely next
      if (team_.is_first() && stopping == 0) {
        const Stopwatch claiming;
        if (const auto place = claim_next(offers, walk)) places[0] = static_cast<Index>(*place);
        if (const auto place = walk.peek()) places[1] = static_cast<Index>(*place);
        queue_seconds_ += claiming.seconds();
      }
      team_.broadcast(std::span<Index>(places));
      if (places[0] == no_task) break;
      run(offers[places[0]], places[1] == no_task ? nullptr : &offers[places[1]].entry);
      progress.advance();
    }
    wait_until_unsettled(0);
  });
}

void Worker::run(const Offer& offer, const Entry* next) {
  // A task that may have killed a worker overlaps no other, which would share the blame.
  const bool runs_alone = rules_.timed || offer.setbacks > 0;
  const auto task = task_of(campaign_, offer.entry, owner_, auto_memory_bytes_);
  const Index started_ns = team_.is_first() ? file_system_now_ns(store_) : 0;
  std::shared_future<Outcome> outcome;
  bool has_failed = false;
  watch(&offer);
  try {
    team_.together([&] { outcome = start(offer, task, runs_alone ? nullptr : next); });
  } catch (const Error&) {
    std::promise<Outcome> failure;
    failure.set_exception(std::current_exception());
    outcome = failure.get_future();
    has_failed = true;
  }
  watch(nullptr);
  if (!team_.is_first()) return;
  unsettled_.push_back(settler_.post(
      [this, offer, result = task.output, started_ns, outcome] { settle(offer, result, started_ns, outcome); }));
  // Two results may be on their way to the disk while the next task computes.
  wait_until_unsettled(has_failed || runs_alone ? 0 : 2);
}

std::shared_future<Outcome> Worker::start(const Offer& offer, Task task, const Entry* next) {
  const auto& entry = offer.entry;
  if (team_.is_first()) {
    create_directories(task.output.parent_path());
    campaign_.job->check(task);
  }
  team_.agree();
  if (rules_.timed && !(warmed_by_ && warmed_by_->source == entry.source && warmed_by_->setting == entry.setting)) {
    auto rehearsal = task;
    rehearsal.keeps_files = false;
    campaign_.job->run(context_, rehearsal).get();
    warmed_by_ = entry;
    watch(&offer);
  }
  // What is wrong with the next task must not fail this one.
  if (next != nullptr && next->is_readable) task.next = std::make_shared<Task>(task_of(campaign_, *next, owner_));
  return campaign_.job->run(context_, task);
}

void Worker::settle(const Offer& offer, const Path& result, Index started_ns,
                    const std::shared_future<Outcome>& outcome) {
  outcome.wait();
  const Stopwatch settling;
  std::optional<Error> failure;
  try {
    outcome.get();
  } catch (const std::exception& exception) {
    failure = as_error(exception);
  }
  const auto& entry = offer.entry;
  const auto origin = origin_of(campaign_, entry, auto_memory_bytes_);
  if (failure && failure->code() == ExitCode::stopped) {
    give_back(entry);
  } else if (failure && failure->code() == ExitCode::some_failed) {
    claims_->set_back(entry, Setback::overdue);
  } else {
    if (failure) {
      claims_->fail(entry, {failure->what(), origin.allowance});
    } else {
      const auto& summary = outcome.get().summary;
      journal_->append({entry.name, entry.slot, origin, entry.identity, version(), stamp_of(result), started_ns,
                        file_system_now_ns(store_), failed_items(Json::parse(summary))},
                       summary);
      if (offer.failure.exists()) remove(failure_file(store_, entry));
      claims_->release(entry);
    }
    if (offer.setbacks > 0) forget_setbacks(store_, entry.name);
    ++tasks_run_;
  }
  ++tasks_settled_;
  queue_seconds_ += settling.seconds();
  system_failures_in_a_row_ = failure && failure->code() == ExitCode::failure ? system_failures_in_a_row_ + 1 : 0;
  if (system_failures_in_a_row_ == max_system_failures_in_a_row) {
    throw SystemError(fmt::format("{} tasks in a row failed through no fault of their inputs, so this worker stops: {}",
                                  max_system_failures_in_a_row, failure->what()));
  }
}

void Worker::give_back(const Entry& entry) {
  // A scaling study on one machine passes any signal on as SIGUSR1.
  if (team_.stop().signal() == SIGINT || (rules_.timed && !is_slurm_job_)) return claims_->release(entry);
  // SIGUSR1 is Slurm's warning of the time limit. A training goes on from its checkpoint, so it need not fit into one.
  const bool resumes = std::ranges::count(campaign_.job->parameters, "checkpoint_seconds", &Parameter::name) > 0;
  const bool took_whole_job = team_.stop().signal() == SIGUSR1 && tasks_settled_ == 0 && !resumes;
  claims_->set_back(entry, took_whole_job ? Setback::outlasted_job : Setback::interrupted);
}

void Worker::wait_until_unsettled(std::size_t max_tasks_left) {
  while (unsettled_.size() > max_tasks_left) {
    const auto oldest = unsettled_.front();
    unsettled_.pop_front();
    oldest.get();
  }
}

}  // namespace tessera::campaign
