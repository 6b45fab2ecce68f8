#pragma once

#include <vector>

#include "base/matrix.hpp"

namespace tessera::hsi::plumes {

/// What a gas does to light: modelled radiances under several concentrations, or else its unit absorption.
struct GasTable {
  std::vector<double> wavelengths_nm;  ///< ascending
  std::vector<double> concentrations;  ///< in ppm m, ascending; none for a unit absorption
  Matrix values;                       ///< (concentration, wavelength), or one row per ppm m
};

/// The standard deviation of a sensor's noise at the radiance x is abs(sqrt(floor + slope x) + offset).
struct BandNoiseModel {
  double floor = 0;
  double slope = 0;
  double offset = 0;
};

struct NoiseTable {
  std::vector<double> wavelengths_nm;  ///< ascending
  std::vector<BandNoiseModel> models;
};

/// A sensor's bands, whose responses are Gaussians.
struct SensorBands {
  std::vector<double> centres_nm;
  std::vector<double> widths_nm;  ///< at half maximum
};

/// The distance from each band to its nearest neighbour, for a cube that gives no widths.
std::vector<double> band_spacings(const std::vector<double>& centres_nm);

/// The table's rows on a sensor's bands, with NaN where it does not reach. They are averaged under the responses if it
/// resolves them, and else interpolated.
Matrix on_bands(const GasTable& table, const SensorBands& bands);

/// Per ppm m: the least-squares slope of the logarithm of each band's radiance against concentration. NaN where the
/// table does not reach.
std::vector<double> unit_absorption(const GasTable& table, const SensorBands& bands);

/// Whether a wavelength lies in the windows of EMIT's methane product, which leave out the water bands.
bool is_in_methane_window(double wavelength_nm);

/// Whether a scene's mean spectrum lacks the band of carbon dioxide at 2060 nm, which sunlight that has been through
/// the air always shows. False unless it has bands there, at most 20 nm apart.
bool is_surface_reflectance(const std::vector<double>& wavelengths_nm, const std::vector<double>& mean);

double noise_at(const BandNoiseModel& model, double radiance);

/// Interpolated. Refuses a wavelength that lies over a step beyond the table.
std::vector<BandNoiseModel> on_bands(const NoiseTable& table, const std::vector<double>& centres_nm);

}  // namespace tessera::hsi::plumes
