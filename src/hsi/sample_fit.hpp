#pragma once

#include "hsi/mixture.hpp"

namespace tessera::hsi {

/// Unmixes a few hundred pixels, to learn in a millisecond how well spectra or a constraint would do on the scene.
class SampleFitter {
 public:
  /// Collective. `sample` is (pixel, band), and `spectra` (endmember, band).
  Fit fit(Scene& scene, const Matrix& sample, const Matrix& spectra, Constraint constraint);

 private:
  MixtureSolver solver_;
  engine::Buffer<double> values_{"hsi::fitted_sample"};
  engine::Buffer<float> maps_{"hsi::fitted_sample_maps"};
};

}  // namespace tessera::hsi
