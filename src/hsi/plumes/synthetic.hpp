#pragma once

#include <span>
#include <vector>

#include "hsi/plumes/spectra.hpp"

namespace tessera::hsi::plumes {

/// Turns reflectance into what a push-broom sensor measures under a plume, in microwatts per cm2, sr and nm unless the
/// table has another unit. A pixel depends only on the seed and its position.
class SyntheticRadiance {
 public:
  struct Settings {
    Index lines;
    Index samples;
    double peak;  ///< in ppm m, at the source
    Index seed;
  };

  /// `noise` has a model for each band, or none.
  SyntheticRadiance(const GasTable& table, const SensorBands& bands, std::vector<BandNoiseModel> noise,
                    const Settings& settings);

  /// In ppm m. The plume widens across the columns, and ends where it has thinned to an eighth.
  [[nodiscard]] double concentration(Index pixel) const;
  void measure(Index pixel, std::span<double> spectrum) const;
  /// Of white ground, in the brightest band.
  [[nodiscard]] double max_radiance() const;

 private:
  Settings settings_;
  std::vector<double> concentrations_;
  Matrix log_radiances_;  ///< (concentration, band), of white ground
  Matrix responses_;      ///< (column, band): the radiance with no plume, times the detector element's gain
  std::vector<BandNoiseModel> noise_;
};

}  // namespace tessera::hsi::plumes
