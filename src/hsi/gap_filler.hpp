#pragma once

#include <span>
#include <vector>

#include "hsi/raw_moments.hpp"
#include "team/team.hpp"

namespace tessera::hsi {

/// Predicts the few bands that a pixel lacks from those that it has, by the regression that the whole pixels give.
class GapFiller {
 public:
  /// Collective.
  GapFiller(const Moments& moments, Team& team);

  /// `spectrum` is on the moments' bands, in scaled units. Sets its values at the positions in `gaps`.
  void fill(std::span<double> spectrum, const std::vector<Index>& gaps) const;

 private:
  std::vector<double> mean_;
  Matrix precision_;  ///< the inverse of the covariance
};

}  // namespace tessera::hsi
