#pragma once

#include "hsi/raw_moments.hpp"
#include "team/team.hpp"

namespace tessera::hsi {

/// The moments of many scenes together, in memory that does not grow with their number.
class Pool {
 public:
  /// `bands` is the number in each file.
  explicit Pool(Index bands);

  /// `histograms` has one for each of the moments' bands, or none.
  void add(const Moments& moments, double scale, const std::vector<Histogram>& histograms);
  /// Collective. Leaves every rank with the scenes of all.
  void merge(Team& team);

  /// On the bands that every scene uses. Exact if all were, and have one scale.
  [[nodiscard]] Moments moments() const;
  [[nodiscard]] std::vector<Histogram> histograms() const;
  /// That of every scene, or else 1.
  [[nodiscard]] double scale() const { return min_scale_ == greatest_scale_ ? min_scale_ : 1; }

 private:
  [[nodiscard]] std::vector<Index> common_bands() const;
  void merge_spread(Team& team);
  void merge_histograms(Team& team);

  Index scenes_ = 0;
  Index exact_scenes_ = 0;
  Index pixels_ = 0;
  double min_scale_;
  double greatest_scale_ = 0;
  std::vector<Index> users_;  ///< scenes that use each band
  std::vector<Int128> exact_sums_;
  std::vector<double> mean_;
  Matrix scatter_;  ///< about the mean
  std::vector<Histogram> histograms_;
};

}  // namespace tessera::hsi
