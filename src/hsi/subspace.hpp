#pragma once

#include <vector>

#include "hsi/dimensionality.hpp"
#include "team/team.hpp"

namespace tessera::hsi {

/// The space in which VCA looks for p endmembers (Nascimento and Bioucas-Dias, 2005).
///
/// Above an SNR of 15 + 10 log10(p) dB, the projective branch takes the p leading axes of the correlation matrix, and
/// divides each pixel by its product with the mean. Below it, the other takes p - 1 principal components about the
/// mean, and a constant for the last coordinate.
struct Subspace {
  bool projective = false;
  bool divides = false;
  double snr_db = 0;
  std::vector<double> centre;  ///< subtracted from each pixel, in scaled units
  /// (p + 1, band). Gives a centred pixel's coordinates, then its divisor. Rows that a branch lacks are zero.
  Matrix projection;
  /// (p, band). Turns coordinates back into a spectrum.
  Matrix reconstruction;
  /// The mean squared length of what the projection loses.
  double lost_power = 0;
};

/// `plain` is the projective branch with no division.
enum class Projection { by_snr, mean_removed, plain };

Subspace signal_subspace(const Moments& moments, const Eigensystems& eigen, Index endmembers, Projection projection);

/// Collective. Gives all ranks the first one's subspace, since LAPACK rounds differently on different processors.
void share_subspace(Team& team, Subspace& subspace);

}  // namespace tessera::hsi
