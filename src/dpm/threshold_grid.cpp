#include "dpm/threshold_grid.hpp"

#include <algorithm>
#include <cmath>

namespace tessera::dpm {
namespace {

/// A power of two, so that a threshold that is printed and typed again is the same.
constexpr float steps_in_unit = 128;
constexpr Index fine_steps_each_way = 1024;
constexpr Index steps_each_way = default_grid_size / 2;

/// The highest fine threshold that `score` exceeds, leaving room for the rest of a grid.
Index index_below(float score) {
  const auto limit = static_cast<float>(fine_steps_each_way - steps_each_way);
  return fine_steps_each_way + static_cast<Index>(std::clamp(std::ceil(score * steps_in_unit) - 1, -limit, limit));
}

}  // namespace

std::vector<float> fine_thresholds() {
  std::vector<float> thresholds;
  for (Index i = -fine_steps_each_way; i <= fine_steps_each_way; ++i)
    thresholds.push_back(static_cast<float>(i) / steps_in_unit);
  return thresholds;
}

std::vector<Index> default_grid(std::vector<ObjectScores> objects, float stored) {
  if (objects.empty()) objects.push_back({stored, stored});
  std::ranges::sort(objects, {}, &ObjectScores::best);
  const Index centre = index_below(objects[objects.size() / 20].best);
  constexpr float min_reach = 0.25F;
  const float lowest = std::ranges::min(objects, {}, &ObjectScores::of_detection).of_detection;
  const Index first =
      std::min(index_below(std::isfinite(stored) ? std::min(stored, lowest - min_reach) : lowest - min_reach),
               centre - steps_each_way);
  const Index last = std::max(index_below(objects.back().best + min_reach), centre + steps_each_way);

  // The best threshold is seldom far from the centre, so the steps grow away from it.
  const auto distance = [](Index step, Index whole) {
    return step + (whole - steps_each_way) * step * (step + steps_each_way) / (2 * steps_each_way * steps_each_way);
  };
  std::vector<Index> grid;
  for (Index step = steps_each_way; step > 0; --step) grid.push_back(centre - distance(step, centre - first));
  for (Index step = 0; step <= steps_each_way; ++step) grid.push_back(centre + distance(step, last - centre));
  return grid;
}

std::optional<Index> fastest_point(std::span<const GridPoint> points, double min_ap, double enough) {
  const auto gain = [&](Index i) { return std::min(points[i].pruned, enough); };
  std::optional<Index> best;
  for (Index i = 0; i < std::ssize(points); ++i) {
    if (points[i].average_precision >= min_ap && (!best || gain(i) > gain(*best))) best = i;
  }
  const Index lossless = std::ranges::find(points, false, &GridPoint::is_lossless) - points.begin();
  constexpr double margin = 1.5;
  for (Index i = 0; best && i < lossless; ++i) {
    if (points[i].pruned > points[*best].pruned && 1 - points[i].pruned >= margin * (1 - points[lossless - 1].pruned))
      best = i;
  }
  return best;
}

}  // namespace tessera::dpm
