#include "campaign/watchdog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>

#include "base/pulse.hpp"
#include "base/timers.hpp"

namespace tessera::campaign {
namespace {

/// For a task past its limit to reach the end of a step.
constexpr double min_grace_seconds = 5;
constexpr double max_grace_seconds = 60;

}  // namespace

Watchdog::Watchdog(const TimeLimits& limits, GiveUp give_up) : give_up_(std::move(give_up)) {
  const double interval = std::min({1.0, limits.task_seconds / 20, limits.progress_seconds / 20});
  thread_ = std::jthread([this, interval](const std::stop_token& stop) {
    std::condition_variable_any never;
    std::unique_lock lock(mutex_);
    for (Stopwatch asleep;
         !never.wait_for(lock, stop, std::chrono::duration<double>(interval), [&] { return stop.stop_requested(); });) {
      // Time in which the whole process was suspended does not count.
      check(std::min(std::exchange(asleep, Stopwatch()).seconds(), 2 * interval));
    }
  });
}

Watchdog::~Watchdog() {
  thread_ = {};
  set_overdue({});
}

void Watchdog::watch(Watch watch) {
  const std::scoped_lock lock(mutex_);
  watch_ = std::move(watch);
  seconds_ = idle_seconds_ = 0;
  set_overdue({});
}

void Watchdog::check(double elapsed_seconds) {
  seconds_ += elapsed_seconds;
  idle_seconds_ = take_progress() ? 0 : idle_seconds_ + elapsed_seconds;
  try {
    if (idle_seconds_ > watch_.max_idle_seconds / 2 && watch_.has_cause_to_wait && watch_.has_cause_to_wait())
      idle_seconds_ = 0;
  } catch (const std::exception&) {
    // It is asked again at the next check.
  }
  if (idle_seconds_ > watch_.max_idle_seconds) {
    give_up_(
        fmt::format("{}: no progress for {:g} s, as when a host is lost; if a step takes so long, raise "
                    "progress_timeout",
                    watch_.subject, watch_.max_idle_seconds));
  }
  if (seconds_ > watch_.max_seconds) set_overdue(watched_);
  if (seconds_ > watch_.max_seconds + std::clamp(watch_.max_seconds, min_grace_seconds, max_grace_seconds))
    give_up_(fmt::format("{}: ran past task_time_limit, and does not stop", watch_.subject));
}

}  // namespace tessera::campaign
