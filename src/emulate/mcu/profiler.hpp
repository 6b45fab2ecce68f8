#pragma once

#include <functional>
#include <vector>

#include "base/progress.hpp"
#include "emulate/mcu/board.hpp"
#include "nn/events.hpp"

namespace tessera::mcu {

/// Runs windows on a board, and adds up what they cost.
class Profiler {
 public:
  Profiler(Board& board, Index window, const nn::EventRule& rule)
      : cycles(board.firmware().functions.size()), board_(board), window_(window), rule_(rule) {}

  /// `poll` is called before each window, and may throw to stop.
  nn::Findings detect(const nn::Recording& recording, Progress& progress, const std::function<void()>& poll);
  /// For a task with no whole window: a wearer who stands and sways.
  void run_made_up_window();

  Index windows = 0;
  Index instructions = 0;
  std::vector<Index> cycles;  ///< of each of the firmware's functions
  Index max_cycles = 0;       ///< of one window

 private:
  /// Runs the network and the event rule on a window, and returns whether the rule confirms it.
  bool run_window(const nn::Recording& recording, Index start, std::span<float> probabilities);

  Board& board_;
  Index window_;
  nn::EventRule rule_;
};

}  // namespace tessera::mcu
