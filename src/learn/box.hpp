#pragma once

#include <algorithm>

#include "base/image.hpp"

namespace tessera::learn {

/// In PASCAL's pixels: the top-left one is (1, 1), and both ends belong to the box.
struct Box {
  double x1 = 0;
  double y1 = 0;
  double x2 = 0;
  double y2 = 0;

  [[nodiscard]] double width() const { return x2 - x1 + 1; }
  [[nodiscard]] double height() const { return y2 - y1 + 1; }
  [[nodiscard]] double area() const { return width() * height(); }
  [[nodiscard]] bool is_empty() const { return width() <= 0 || height() <= 0; }
  [[nodiscard]] Box clipped(ImageSize size) const {
    return {std::max(x1, 1.0), std::max(y1, 1.0), std::min(x2, static_cast<double>(size.columns)),
            std::min(y2, static_cast<double>(size.rows))};
  }
  bool operator==(const Box&) const = default;
};

inline double intersection(const Box& a, const Box& b) {
  const Box shared{std::max(a.x1, b.x1), std::max(a.y1, b.y1), std::min(a.x2, b.x2), std::min(a.y2, b.y2)};
  return shared.is_empty() ? 0 : shared.area();
}

inline double intersection_over_union(const Box& a, const Box& b) {
  const double shared = intersection(a, b);
  return shared > 0 ? shared / (a.area() + b.area() - shared) : 0;
}

/// An annotated object. A difficult one is neither asked for nor held against a detector.
struct TrueObject {
  Box box;
  bool difficult = false;
  bool is_crowd = false;  ///< COCO's region of many objects, which is difficult too

  bool operator==(const TrueObject&) const = default;
};

}  // namespace tessera::learn
