#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/portable.hpp"

namespace tessera::dpm {

constexpr Index default_grid_size = 31;

/// The thresholds that a survey counts for when the grid is not yet known: a default grid is a choice among them.
std::vector<float> fine_thresholds();

/// The pre-filter's scores on one true object that the full model finds.
struct ObjectScores {
  float of_detection;
  float best;  ///< of the hypotheses that could stand in for that one: above it, the object is lost
};

/// Ascending indices into `fine_thresholds`. The middle one keeps 95% of the objects, the first all their detections,
/// and the last no object. It reaches down to the `stored` threshold, and without objects lies about it.
std::vector<Index> default_grid(std::vector<ObjectScores> objects, float stored);

struct GridPoint {
  double average_precision;
  double pruned;
  bool is_lossless = false;  ///< it changes none of many detections, true or false
};

/// Of the points with at least `min_ap`, the one that prunes most, and so is fastest. Those that prune `enough` or
/// more are equally good; of equals, the first. But it goes on through lossless points, as long as they leave half as
/// many hypotheses again as the last of them, which is a margin for other images.
std::optional<Index> fastest_point(std::span<const GridPoint> points, double min_ap, double enough);

}  // namespace tessera::dpm
