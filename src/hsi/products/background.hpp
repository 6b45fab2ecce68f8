#pragma once

#include <optional>
#include <vector>

#include "hsi/raw_moments.hpp"
#include "team/team.hpp"

namespace tessera::hsi {

/// A covariance that is inverted needs so many pixels for each band. With fewer, a filter loses over half of its
/// signal-to-noise ratio (Reed, Mallett and Brennan), and no pixel of the background can score twice RX's mean.
constexpr Index min_pixels_per_band = 2;

/// The statistics that a cube's pixels are held against: its own, or an archive's.
struct Background {
  Moments moments;
  /// What the moments' bands are made of: positions in the cube's file.
  std::vector<Index> cube_bands = moments.bands;
  /// (band of the moments, cube band), where the two are on other wavelengths. It is the pixels that are resampled:
  /// interpolation would smooth the noise out of a covariance, and every pixel would then stand out.
  std::optional<Matrix> resampling{};
  std::optional<Matrix> noise{};   ///< its covariance, where that is known
  std::vector<Index> dependent{};  ///< the bands that `whiten` took out of the moments

  /// `kept` holds indices into `moments.bands`.
  void keep(const std::vector<Index>& kept);

  /// Keeps the bands that are among these positions in the file.
  void keep_only(const std::vector<Index>& bands);
  /// Keeps those of its bands, which are `grid`'s, that these bands of `cube` can be resampled to.
  void resample_from(const Cube& cube, const std::vector<Index>& bands, const Cube& grid);

  /// Collective. Returns the lower triangle W for which W `covariance` W' is the identity, after it has dropped the
  /// bands that are combinations of others in that covariance. If none varies, it has no rows.
  Matrix whiten(Team& team, const Matrix& covariance);

  /// Turns (row, band) weights into the affine map that `FilterBank` takes. If `centres`, the mean is taken out first.
  [[nodiscard]] Matrix on_cube(const Matrix& weights, bool centres = true) const;
  /// (spectrum, band) from spectra on all bands of the cube's file.
  [[nodiscard]] Matrix from_cube(const Matrix& spectra) const;
};

/// Whether the two have other wavelengths. Refuses other numbers of bands if either has none.
bool needs_resampling(const Cube& cube, const Cube& grid);

/// Refuses a (pixel, band) `sample` of `cube` that cannot be in the units of `moments`, which are `grid`'s.
void refuse_other_units(const Cube& cube, const Matrix& sample, const Cube& grid, const Moments& moments);

}  // namespace tessera::hsi
