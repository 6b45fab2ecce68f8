#include "base/timers.hpp"

#include <algorithm>

namespace tessera {

Timers::Busy::Busy(Timers& timers, Activity activity) : timers_(timers), activity_(activity) {
  const std::scoped_lock lock(timers_.mutex_);
  auto& tally = timers_.tallies_[static_cast<int>(activity_)];
  if (tally.threads++ == 0) tally.since = timers_.clock_.seconds();
}

Timers::Busy::~Busy() {
  const std::scoped_lock lock(timers_.mutex_);
  auto& tally = timers_.tallies_[static_cast<int>(activity_)];
  if (--tally.threads == 0) tally.seconds += timers_.clock_.seconds() - tally.since;
}

void Timers::begin_stage(std::string name) {
  const std::scoped_lock lock(mutex_);
  stage_starts_.emplace_back(std::move(name), clock_.seconds());
}

void Timers::add(Activity activity, double seconds) {
  const std::scoped_lock lock(mutex_);
  tallies_[static_cast<int>(activity)].seconds += seconds;
}

std::vector<std::pair<std::string, double>> Timers::stage_seconds() const {
  const std::scoped_lock lock(mutex_);
  const double now = clock_.seconds();
  auto stages = stage_starts_;
  for (std::size_t i = 0; i < stages.size(); ++i) {
    stages[i].second = (i + 1 < stages.size() ? stage_starts_[i + 1].second : now) - stage_starts_[i].second;
  }
  stages.emplace_back("total", now);
  return stages;
}

std::array<double, activity_names.size()> Timers::busy_seconds() const {
  const std::scoped_lock lock(mutex_);
  std::array<double, activity_names.size()> seconds{};
  std::ranges::transform(tallies_, seconds.begin(), &Tally::seconds);
  return seconds;
}

}  // namespace tessera
