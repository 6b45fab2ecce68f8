#pragma once

#include <string>

#include "base/portable.hpp"
#include "base/timers.hpp"

namespace tessera {

/// Shows how far the work is on standard error: a bar on a terminal, an occasional line in a log.
class Progress {
 public:
  explicit Progress(bool shown);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  void begin(std::string label, Index steps);
  void advance(Index steps = 1);
  /// Wipes the bar, so that other text can be printed.
  void clear();

 private:
  bool shown_;
  bool on_terminal_;
  bool bar_visible_ = false;
  std::string label_;
  Index steps_ = 0;
  Index done_ = 0;
  Stopwatch since_begin_;
  Stopwatch since_shown_;
};

}  // namespace tessera
