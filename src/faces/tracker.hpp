#pragma once

#include "faces/finder.hpp"

namespace tessera::faces {

struct TrackedFace {
  FittedFace face;
  int track;
};

/// Moves `shown` towards `fitted`: a little while they differ by no more than jitter, and all the way once any part of
/// the face really moves.
FittedFace smoothed(const ShapeModel& model, const FittedFace& shown, const FittedFace& fitted);

/// Follows the faces of one video.
class Tracker {
 public:
  /// All three must outlive the tracker.
  Tracker(const ShapeModel& model, Fitter& fitter, Finder& finder, Settings settings)
      : model_(model), fitter_(fitter), finder_(finder), settings_(settings) {}

  /// The faces of the next frame, by track. Each of `given` starts a new track, and is answered whatever its fit.
  std::vector<TrackedFace> advance(const GreyImage& frame, std::span<const Box> given = {});

 private:
  struct Track {
    int number;
    Shape start;  ///< the last fit, not smoothed
    FittedFace shown;
    Index lost_frames = 0;
  };

  void follow(const GreyImage& frame);
  void detect(const GreyImage& frame);
  [[nodiscard]] std::vector<Box> held_boxes() const;

  const ShapeModel& model_;
  Fitter& fitter_;
  Finder& finder_;
  Settings settings_;
  std::vector<Track> tracks_;
  int next_number_ = 0;
  Index frames_ = 0;
};

}  // namespace tessera::faces
