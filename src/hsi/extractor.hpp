#pragma once

#include "hsi/mixture.hpp"
#include "hsi/refiner.hpp"
#include "hsi/simplex.hpp"

namespace tessera::hsi {

enum class Method { refined, vca, atgp, nfindr };

struct ExtractionSettings {
  Index endmembers = 0;
  Method method = Method::refined;
  Index restarts = 8;
  Index seed = 0;
};

/// Finds a scene's endmembers, by any of the methods.
class Extractor {
 public:
  explicit Extractor(Scene& scene) : scene_(scene), pixels_(scene), refiner_(scene) {}

  /// Collective. The spectra are on `moments`' bands, and hold no more noise than the signal subspace does.
  Extraction extract(const Moments& moments, const Eigensystems& eigen, const ExtractionSettings& settings);

 private:
  Subspace project(const Moments& moments, const Eigensystems& eigen, Index endmembers, Projection projection);
  Extraction by_vca(const Moments& moments, const Eigensystems& eigen, const ExtractionSettings& settings);
  Extraction by_volume(const Moments& moments, const Eigensystems& eigen, const ExtractionSettings& settings);
  void refine(const Moments& moments, const Eigensystems& eigen, const ExtractionSettings& settings, Extraction& plain);
  /// The one that leaves the least NNLS residual on a sample of the pixels.
  Index best_restart(const Subspace& subspace, const std::vector<Simplex>& restarts, Index seed);

  Scene& scene_;
  ProjectedPixels pixels_;
  Refiner refiner_;
  MixtureSolver solver_;
  engine::Buffer<double> sample_{"hsi::vca_sample"};
  engine::Buffer<float> sample_maps_{"hsi::vca_sample_maps"};
};

}  // namespace tessera::hsi
