#pragma once

#include <memory>

#include "app/export/export.hpp"
#include "jobs/stereo/left_colours.hpp"

namespace tessera {

/// Turns the frames of a stereo result into PLY files.
class PointClouds {
 public:
  explicit PointClouds(const Export& run);

  /// A point for each pixel that has a depth. Frames are quickest in order.
  std::string to_ply(Index frame, const std::vector<float>& depths, ImageSize size);

 private:
  /// From the left image; or, with a warning, from the result's grey /left or not at all.
  std::optional<LeftColours::Planes> colours_of(Index frame, ImageSize size);

  const Export& run_;
  double focal_px_;
  std::array<double, 2> centre_px_;
  std::unique_ptr<LeftColours> colours_;
  std::optional<std::string> why_no_inputs_;
  bool has_warned_ = false;
};

}  // namespace tessera
