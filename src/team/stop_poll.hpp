#pragma once

#include <algorithm>
#include <span>

#include "base/timers.hpp"
#include "team/team.hpp"

namespace tessera {

/// Lets a team stop in a loop whose ranks need nothing from one another. Every poll waits for the slowest rank, so
/// polls come only some seconds apart, to learn of a failure. A rank heeds a signal of its own at once.
class StopPoll {
 public:
  explicit StopPoll(Team& team) : team_(team) {}

  /// Collective. Goes before each round, of which all ranks have equally many.
  void poll() {
    team_.stop().throw_if_set();
    if (team_.size() == 1 || --rounds_left_ > 0) return;
    double seconds = since_poll_.seconds();
    team_.max(std::span(&seconds, 1));
    rounds_left_ = rounds_ =
        static_cast<Index>(std::max(1.0, static_cast<double>(rounds_) * std::min(seconds_apart / seconds, max_growth)));
    since_poll_ = {};
  }

 private:
  static constexpr double seconds_apart = 5;
  /// The first rounds may be unlike the later ones.
  static constexpr double max_growth = 16;

  Team& team_;
  Index rounds_ = 1;
  Index rounds_left_ = 1;
  Stopwatch since_poll_;
};

}  // namespace tessera
