#pragma once

#include "base/cube.hpp"
#include "engine/result.hpp"
#include "hsi/unmixer.hpp"
#include "io/result/stored_result.hpp"

namespace tessera {

/// What pooling needs of a scene, or of an earlier pool.
struct SceneMoments {
  Cube grid;  ///< its number of bands, their wavelengths, and its scale, gains and offsets
  hsi::Moments moments;
  std::vector<hsi::Histogram> histograms;
};

/// Adds /moments, and /histograms if there are any. With /band, /mean and /covariance they make a `SceneMoments`.
void add_raw_moments(engine::Result& file, const Dimension& band, const Cube& cube, const hsi::Statistics& statistics);

SceneMoments read_moments(const io::StoredResult& result);

}  // namespace tessera
