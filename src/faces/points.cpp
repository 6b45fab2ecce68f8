#include "faces/points.hpp"

#include <algorithm>
#include <cmath>

namespace tessera::faces {

Box box_of(const Points& points) {
  const auto [left, right] = std::ranges::minmax(points, {}, &Point::x);
  const auto [top, bottom] = std::ranges::minmax(points, {}, &Point::y);
  return {left.x, top.y, right.x, bottom.y};
}

double overlap(const Box& a, const Box& b) {
  return learn::intersection_over_union(a.in_pascal_pixels(), b.in_pascal_pixels());
}

double containment(const Box& a, const Box& b) {
  const auto first = a.in_pascal_pixels();
  const auto second = b.in_pascal_pixels();
  return learn::intersection(first, second) / std::min(first.area(), second.area());
}

int mirror_point(int point) {
  // Runs of points, by their last; a point and its mirror image add up to the run's sum. The nose's ridge is its own.
  constexpr std::pair<int, int> runs[] = {{16, 16}, {26, 43}, {30, 0},   {35, 66},  {39, 81},  {41, 87},
                                          {45, 81}, {47, 87}, {54, 102}, {59, 114}, {62, 122}, {65, 128}};
  const int sum = std::ranges::find_if(runs, [&](const auto& run) { return point <= run.first; })->second;
  return sum == 0 ? point : sum - point;
}

Points mirrored(const Points& points, float axis) {
  Points result;
  for (int i = 0; i < point_count; ++i) result[mirror_point(i)] = {2 * axis - points[i].x, points[i].y};
  return result;
}

double fit_error(const Points& fitted, const Points& truth) {
  const auto distance = [](Point a, Point b) { return std::hypot(a.x - b.x, a.y - b.y); };
  double sum = 0;
  for (int i = 0; i < point_count; ++i) sum += distance(fitted[i], truth[i]);
  return sum / point_count / distance(truth[36], truth[45]);
}

}  // namespace tessera::faces
