#pragma once

#include <vector>

#include "base/matrix.hpp"

namespace tessera::faces {

/// A 3D shape model as others publish it, in any unit, and facing the camera to within some degrees.
struct PointDistribution {
  Matrix mean;   ///< (point, axis)
  Matrix basis;  ///< (axis and point, mode)
  std::vector<double> variances;
};

}  // namespace tessera::faces
