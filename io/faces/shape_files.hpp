#pragma once

#include "base/file.hpp"
#include "faces/point_distribution.hpp"

namespace tessera::io {

/// mean.txt, basis.txt and variances.txt in `folder`.
std::vector<Path> shape_model_files(const Path& folder);

faces::PointDistribution read_shape_model(const Path& folder);

}  // namespace tessera::io
