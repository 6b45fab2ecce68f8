#pragma once

#include "hsi/mixture.hpp"
#include "hsi/projected_pixels.hpp"

namespace tessera::hsi {

/// Vertex component analysis. Every restart searches all pixels, and the restarts share each sweep over them. The one
/// that leaves the least NNLS residual on a sample of the pixels wins.
class Vca {
 public:
  explicit Vca(Scene& scene) : scene_(scene), pixels_(scene) {}

  /// Collective. The spectra are the chosen pixels, projected on the subspace, on `moments`' bands.
  Extraction extract(const Moments& moments, const Eigensystems& eigen, Index endmembers, Index restarts, Index seed);

 private:
  struct Restart {
    std::vector<Index> pixels;
    Matrix coordinates;  ///< (endmember, dimension)
  };

  std::vector<Restart> search(const Subspace& subspace, Index restarts, Index seed);
  Index best_restart(const Subspace& subspace, const std::vector<Restart>& restarts, Index seed);

  Scene& scene_;
  ProjectedPixels pixels_;
  MixtureSolver solver_;
  engine::Buffer<double> sample_{"hsi::vca_sample"};
  engine::Buffer<float> sample_maps_{"hsi::vca_sample_maps"};
};

}  // namespace tessera::hsi
