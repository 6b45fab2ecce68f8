#pragma once

#include <array>
#include <vector>
#include "base/job.hpp"
#include "emulate/mcu/board.hpp"
#include "engine/result.hpp"
#include "nn/events.hpp"
#include "team/stop.hpp"

namespace tessera {

Path target_path(const Task& task);
/// With the changes of `--set`.
mcu::Target target_of(const Task& task);
/// The one that `--model` names, or else a random one of the given shape.
nn::LstmModel model_of(const Task& task);

/// The board of a task, and what its windows have cost so far.
class Bench {
 public:
  explicit Bench(const Task& task) : Bench(task, model_of(task)) {}

  nn::Findings examine(const nn::Recording& recording, Progress& progress, const StopFlag& stop);

  [[nodiscard]] nn::Frame frame() const { return frame_; }

  /// Collective. Adds /functions and /cycles, and returns the summary's figures.
  Json record(engine::Result& file, Team& team);

 private:
  Bench(const Task& task, nn::LstmModel model);
  /// Runs the network and the event rule on a window, and returns the rule's verdict.
  bool run_window(const nn::Recording& recording, Index start, std::span<float> probabilities);

  /// For a task with no whole window: a wearer who stands and sways.
  std::array<Index, 2> time_a_made_up_window();
  [[nodiscard]] Json figures(double cycles) const;

  mcu::Target target_;
  nn::EventRule rule_;
  nn::LstmShape shape_;
  nn::Frame frame_;
  Index weights_;
  mcu::Board board_;
  std::vector<Index> cycles_;  ///< of each function
  Index max_cycles_ = 0;
  Index instructions_ = 0;
  Index windows_ = 0;
};

}  // namespace tessera
