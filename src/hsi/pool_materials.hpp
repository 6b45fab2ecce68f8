#pragma once

#include "hsi/dimensionality.hpp"
#include "hsi/mixture.hpp"

namespace tessera::hsi {

/// Chooses among the endmembers of an archive's scenes those that explain most of its ground, in memory that does not
/// grow with the number of scenes.
///
/// A pixel is a mixture of its scene's endmembers, and the squared distance to a simplex is convex. So what a set of
/// materials leaves of those endmembers, each weighted by the ground that it covers, bounds what it leaves of the
/// mixtures, and no cube has to be read again.
class MaterialChooser {
 public:
  struct Exchange {
    Index material = 0;
    Index candidate = 0;  ///< the id of the endmember that takes its place
  };

  /// `pooled` is of the whole archive. `scene` only lends its device, and must be on this rank alone.
  MaterialChooser(Scene& scene, const Eigensystems& pooled, Index materials);

  /// `endmembers` is (endmember, band); their ids count up from `first_id`.
  void add_scene(const Matrix& endmembers, std::span<const double> mean, double pixels, Index first_id);

  /// Replaces one of the (material, band) `spectra` after another, while that clearly lowers the residual. Of several
  /// exchanges for one material, the last holds.
  std::vector<Exchange> improve(const Matrix& spectra);

 private:
  struct Candidate {
    std::vector<double> coordinates;
    double pixels = 0;  ///< that it covers, with those that were merged into it
    Index id = 0;
  };

  /// By FCLS, as (point, corner).
  Matrix abundances(const Matrix& corners, const Matrix& points);
  void merge_neighbours();

  Scene& scene_;
  Matrix axes_;              ///< (band, dimension)
  double min_residual_ = 0;  ///< the squared residual per pixel that no choice could avoid
  double merging_distance_;
  std::size_t max_candidates_;
  std::vector<Candidate> candidates_;
  MixtureSolver solver_;
  engine::Buffer<float> maps_{"hsi::candidate_maps"};
};

}  // namespace tessera::hsi
