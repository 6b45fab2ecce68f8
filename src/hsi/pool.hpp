#pragma once

#include "hsi/raw_moments.hpp"
#include "team/team.hpp"

namespace tessera::hsi {

/// How two cubes' bands differ in number or in wavelength, or "" if they do not.
std::string grid_difference(const Cube& first, const Cube& other);
/// Refuses scenes whose bands so differ.
void refuse_other_grid(const Cube& first, const Cube& other);

/// The linear map from the bands that a scene uses to other wavelengths, as `resample_spectra` defines it.
struct GridMap {
  /// Both cubes have wavelengths. `used` holds positions in the scene's file.
  GridMap(const Cube& scene, const std::vector<Index>& used, const Cube& grid);

  /// The moments that the resampled pixels would have.
  [[nodiscard]] Moments resampled(const Moments& moments) const;

  std::vector<Index> bands;  ///< those of the grid that draw on used bands alone
  Matrix weights;            ///< (band used, one of those)
};

/// Each scene's brightness, and its name.
using Brightnesses = std::vector<std::pair<double, std::string>>;

/// The mean plus one deviation of a scene's brightest band.
double brightness(const Moments& moments);

/// Whether two brightnesses are too far apart to be in the same units.
bool are_on_other_scales(double brightness, double other);

/// Refuses scenes that cannot be in the same units.
void refuse_other_scale(Brightnesses scenes);

/// The moments of many scenes together, in memory that does not grow with their number.
class Pool {
 public:
  /// `bands` is the number in each file.
  explicit Pool(Index bands);

  /// `grid` gives the scene's scale, gains and offsets. `histograms` has one for each of the moments' bands, or none.
  void add(const Moments& moments, const Cube& grid, const std::vector<Histogram>& histograms);
  /// Collective. Leaves every rank with the scenes of all.
  void merge(Team& team);

  /// On the bands that every scene uses. Exact if all were, and have the same scale, gains and offsets.
  [[nodiscard]] Moments moments() const;
  [[nodiscard]] std::vector<Histogram> histograms() const;
  /// Gives `grid` the scale, gains and offsets that all scenes share, or else none. Returns whether they share them.
  bool copy_packing(Cube& grid) const;

 private:
  [[nodiscard]] std::vector<Index> common_bands() const;
  void merge_spread(Team& team);
  void merge_histograms(Team& team);

  Index scenes_ = 0;
  Index exact_scenes_ = 0;
  Index pixels_ = 0;
  /// Of the scale, then each band's gain and offset: the greatest over the scenes, and the greatest negated.
  std::vector<double> packing_bounds_;
  std::vector<Index> users_;  ///< scenes that use each band
  std::vector<Int128> exact_sums_;
  std::vector<double> mean_;
  Matrix scatter_;  ///< about the mean
  std::vector<Histogram> histograms_;
};

}  // namespace tessera::hsi
