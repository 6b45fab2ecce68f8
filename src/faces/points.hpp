#pragma once

#include <array>

#include "learn/box.hpp"

// Places in an image, whose top-left pixel has its centre at (0, 0).
namespace tessera::faces {

/// Jaw 0-16, brows 17-26, nose 27-35, eyes 36-47, outer lips 48-59, inner lips 60-65.
constexpr int point_count = 66;

struct Point {
  float x = 0;
  float y = 0;

  bool operator==(const Point&) const = default;
};

using Points = std::array<Point, point_count>;

struct Box {
  float x0 = 0;
  float y0 = 0;
  float x1 = 0;
  float y1 = 0;

  [[nodiscard]] Point centre() const { return {(x0 + x1) / 2, (y0 + y1) / 2}; }
  /// The mean of the two sides, which is what "the size of a face" means everywhere.
  [[nodiscard]] float size() const { return (x1 - x0 + y1 - y0) / 2; }
  [[nodiscard]] learn::Box in_pascal_pixels() const { return {x0 + 1, y0 + 1, x1 + 1, y1 + 1}; }
  bool operator==(const Box&) const = default;
};

inline Box square_about(Point centre, float size) {
  return {centre.x - size / 2, centre.y - size / 2, centre.x + size / 2, centre.y + size / 2};
}

Box box_of(const Points& points);

/// Intersection over union.
double overlap(const Box& a, const Box& b);
/// The share of the smaller box that lies in the other.
double containment(const Box& a, const Box& b);

/// The same point on the other side of the face.
int mirror_point(int point);
/// Reflected about the vertical line at `axis`, and numbered anew.
Points mirrored(const Points& points, float axis);

/// The mean distance between the points, over that between the true outer eye corners.
double fit_error(const Points& fitted, const Points& truth);

}  // namespace tessera::faces
