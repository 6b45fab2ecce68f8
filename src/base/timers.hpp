#pragma once

#include <array>
#include <chrono>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tessera {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

enum class Activity { read, transfer, compute, reduce, write };
constexpr std::array<std::string_view, 5> activity_names = {"read", "transfer", "compute", "reduce", "write"};

/// The times of one task: its stages, which follow one another, and its activities, which overlap. Thread-safe.
class Timers {
 public:
  /// Counts its lifetime towards an activity. Time in which several threads do the same activity counts once.
  class Busy {
   public:
    Busy(Timers& timers, Activity activity);
    Busy(const Busy&) = delete;
    Busy& operator=(const Busy&) = delete;
    ~Busy();

   private:
    Timers& timers_;
    Activity activity_;
  };

  /// Ends the stage in progress, if any.
  void begin_stage(std::string name);
  /// Counts time that a device measured.
  void add(Activity activity, double seconds);

  /// Each stage's seconds so far, then "total".
  [[nodiscard]] std::vector<std::pair<std::string, double>> stage_seconds() const;
  [[nodiscard]] std::array<double, activity_names.size()> busy_seconds() const;
  [[nodiscard]] double total_seconds() const { return clock_.seconds(); }

 private:
  struct Tally {
    int threads = 0;
    double since = 0;
    double seconds = 0;
  };

  Stopwatch clock_;
  mutable std::mutex mutex_;
  std::vector<std::pair<std::string, double>> stage_starts_;
  std::array<Tally, activity_names.size()> tallies_;
};

}  // namespace tessera
