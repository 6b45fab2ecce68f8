#pragma once

#include <array>
#include <string>

namespace tessera {

/// Where an image lies on a map.
struct Georeference {
  /// GDAL's: the corner of the pixel at (sample, line) is at x = [0] + sample [1] + line [2], and y likewise from [3].
  std::array<double, 6> transform{0, 1, 0, 0, 0, -1};
  std::string wkt{};  ///< empty if the projection is unknown

  [[nodiscard]] bool is_rotated() const { return transform[2] != 0 || transform[4] != 0; }

  /// That of the part from this pixel on.
  [[nodiscard]] Georeference from(double sample, double line) const {
    auto part = *this;
    for (const int axis : {0, 3}) part.transform[axis] += sample * transform[axis + 1] + line * transform[axis + 2];
    return part;
  }
};

}  // namespace tessera
