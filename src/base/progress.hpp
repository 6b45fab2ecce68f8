#pragma once

#include <functional>
#include <string>

#include "base/portable.hpp"
#include "base/timers.hpp"

namespace tessera {

/// Counts the steps of a stage, and tells whoever shows them how far it is.
class Progress {
 public:
  struct State {
    std::string label;
    double share;  ///< above 0, up to 1
    double seconds_left;
  };
  /// Called at most ten times a second, and with null to wipe what it has shown.
  using Show = std::function<void(const State*)>;

  explicit Progress(Show show = nullptr) : show_(std::move(show)) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  void begin(std::string label, Index steps);
  void advance(Index steps = 1);
  /// Wipes what is shown, so that other text can be printed.
  void clear();

 private:
  Show show_;
  bool is_visible_ = false;
  std::string label_;
  Index steps_ = 0;
  Index done_ = 0;
  Stopwatch since_begin_;
  Stopwatch since_shown_;
};

}  // namespace tessera
