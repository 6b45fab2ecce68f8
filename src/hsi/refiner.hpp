#pragma once

#include "hsi/dimensionality.hpp"
#include "hsi/mixture.hpp"

namespace tessera::hsi {

struct Extraction {
  Matrix spectra;             ///< (endmember, band used)
  std::vector<Index> pixels;  ///< where each was found: line * samples + sample
  double snr_db = 0;
  bool projective = false;
  double serial_seconds = 0;  ///< in which the first rank alone compared the restarts
  bool is_refined = false;
};

/// By what share averaged endmembers may leave more residual than extreme ones, and still be the better.
///
/// A real material varies from pixel to pixel, so its most extreme pixel is untypical. That variation shows as
/// eigenvalues beyond the endmembers' that stand above the noise. Where there are none, averaging could only pull the
/// corners inwards, and this is 0.
double allowed_residual_growth(const Eigensystems& eigen, Index endmembers, Index dimensions);

/// Moves endmembers to the means of their purest pixels. Each rank keeps its part of a sample on its device, scaled to
/// unit length so that dark materials count as much as bright ones. All calls are collective.
class Refiner {
 public:
  explicit Refiner(Scene& scene) : scene_(scene) {}

  /// One pass over the cube. `axes` is (dimension, band), orthonormal; `pixels` ascend.
  void sample(const std::vector<Index>& bands, const Matrix& axes, std::vector<Index> pixels, double typical_length);
  /// Each endmember's pixel becomes its purest.
  void refine(Extraction& extraction);
  /// Of NNLS, in no particular unit.
  double mean_residual(const Matrix& spectra);

 private:
  Maps solve(Matrix coordinates);

  Scene& scene_;
  MixtureSolver solver_;
  Matrix axes_;
  double typical_length_ = 1;
  Chunk sample_{};
  engine::Buffer<Index> pixels_{"hsi::sample_pixels"};
  engine::Buffer<double> projection_{"hsi::sample_projection"};
  engine::Buffer<double> picked_{"hsi::picked_pixels"};
  engine::Buffer<double> projected_{"hsi::projected_picks"};
  engine::Buffer<double> values_{"hsi::unit_sample"};
  engine::Buffer<float> maps_{"hsi::sample_maps"};
  engine::Buffer<std::int64_t> keys_{"hsi::purest_keys"};
  engine::Buffer<std::int64_t> sums_{"hsi::member_sums"};
};

}  // namespace tessera::hsi
