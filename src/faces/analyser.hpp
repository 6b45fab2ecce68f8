#pragma once

#include <optional>

#include "faces/expression.hpp"
#include "faces/tracker.hpp"

namespace tessera::faces {

/// An image or a frame, and the faces that are found in it.
struct Shot {
  GreyImage image;
  /// Starting boxes, in place of detection. A video's start its tracks in its first frame, and no others are sought.
  std::optional<std::vector<Box>> boxes{};
  std::optional<Index> video{};  ///< the same number for consecutive frames; another starts new tracks
  std::vector<Box> proposals{};  ///< of `Analyser::propose`

  std::vector<TrackedFace> faces{};
  std::vector<float> expressions{};  ///< (face, class)
};

/// Finds, fits and tracks faces, and reads their expressions.
class Analyser {
 public:
  /// `expressions` may have no classes.
  Analyser(engine::Context& context, Model model, ExpressionModel expressions, const Settings& settings = {});

  /// Forgets the tracks, and gives the detector's memory back.
  void restart(const Settings& settings);
  /// Draws the detector's memory from the budget, which else is done on first need.
  Finder& finder();
  [[nodiscard]] Fitter& fitter() { return fitter_; }
  /// Runs the detector on a shot that has no boxes and is no frame. Refuses one that is too large for the memory.
  void propose(Shot& shot);
  /// Fills in the shots, in order, once each has been through `propose`. Those that are no frames are fitted together.
  void analyse(std::span<Shot> shots);

  const Model model;
  const ExpressionModel expressions;
  double fit_seconds = 0;  ///< of finding and fitting

 private:
  void fit_boxes(std::span<Shot> shots);
  void confirm_proposals(std::span<Shot> shots);
  void track(Shot& frame);
  void read_expressions(std::span<Shot> shots);

  engine::Context& context_;
  Settings settings_;
  Fitter fitter_;
  bool has_used_finder_ = false;  ///< since the last restart
  std::optional<Finder> finder_;
  std::optional<Tracker> tracker_;
  std::optional<Index> video_;
};

/// Each face's `fit_error` if it is the one nearest to `truth`, and their boxes overlap by `min_overlap`; else NaN.
std::vector<float> errors_against(const Points& truth, std::span<const TrackedFace> faces, double min_overlap);

}  // namespace tessera::faces
