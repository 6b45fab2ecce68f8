#pragma once

#include <string>
#include <vector>

#include "hsi/products/background.hpp"
#include "hsi/products/projector.hpp"

// With z and s the pixel and the target, both less the mean and whitened: RX is z.z, the matched filter z.s / s.s, and
// ACE (z.s)^2 / (s.s z.z). The spectral angle is between the two as they are.
namespace tessera::hsi {

enum class Detector { ace, matched_filter, spectral_angle };

/// Collective. Drops the background's dependent bands.
FilterBank rx_filters(Team& team, Background& background);

struct Targets {
  Matrix spectra;  ///< (target, band of the cube's file), in the cube's scaled units
  std::vector<std::string> names;
};

/// Collective. A plane for each target, then the number of the best. Drops the background's dependent bands, unless
/// the angle is asked for. Refuses a target that has no direction.
FilterBank target_filters(Team& team, Background& background, Detector detector, const Targets& targets);

/// All targets share their bands. So this takes out of `rows`, and returns, those of the `spectra` that have under
/// three quarters as many values as the fullest.
std::vector<Index> remove_partial_spectra(const Matrix& spectra, std::vector<Index>& rows);

/// What to divide a library's (spectrum, band) `spectra` by, to bring them to the scale of `background`: 1, or else
/// 100, 10,000 or the inverse of either. Refuses spectra that are far off, but by none of those. At least one must be
/// free of NaN.
double library_divisor(const Matrix& spectra, const Moments& background);

}  // namespace tessera::hsi
