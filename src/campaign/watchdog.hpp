#pragma once

#include <cmath>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "campaign/model.hpp"

namespace tessera::campaign {

/// Ends the process, for the reason given. Called on another thread than the work's, which is stuck.
using GiveUp = std::function<void(const std::string& reason)>;

/// Watches the work of the thread that makes it. After a network error a collective call never returns, and a worker
/// that hangs in one would otherwise keep its heartbeat, and so its task, for ever.
class Watchdog {
 public:
  struct Watch {
    std::string subject;                 ///< starts the reason
    double max_idle_seconds = HUGE_VAL;  ///< without progress
    /// After so long, the work's next step throws. If it reaches none soon, the watchdog gives up.
    double max_seconds = HUGE_VAL;
    std::function<bool()> has_cause_to_wait{};  ///< counts as progress
  };

  Watchdog(const TimeLimits& limits, GiveUp give_up);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  /// Replaces the last one.
  void watch(Watch watch);

 private:
  void check(double elapsed_seconds);

  GiveUp give_up_;
  std::thread::id watched_ = std::this_thread::get_id();
  std::mutex mutex_;
  Watch watch_;
  double seconds_ = 0;
  double idle_seconds_ = 0;
  std::jthread thread_;
};

}  // namespace tessera::campaign
