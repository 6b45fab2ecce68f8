#pragma once

#include "base/schema.hpp"
#include "engine/result.hpp"
#include "hsi/measurement.hpp"
#include "io/result/stored_result.hpp"

namespace tessera {

/// What pooling needs of a scene, or of an earlier pool.
struct SceneMoments {
  Cube grid;  ///< its number of bands, their wavelengths, and its scale, gains and offsets
  hsi::Moments moments;
  std::vector<hsi::Histogram> histograms;
};

Schema moments_schema();

/// Adds /moments, and /histograms if there are any. With /band, /mean and /covariance they make a `SceneMoments`.
void add_raw_moments(engine::Result& result, const Cube& cube, const hsi::Measurement& measured);

SceneMoments read_moments(const io::StoredResult& result);

}  // namespace tessera
