#pragma once

#include <string_view>

#include "base/file.hpp"
#include "hsi/plumes/spectra.hpp"

// The tables that a search for a trace gas needs. Wavelengths that all lie below 100 are micrometres.
namespace tessera::io {

/// Radiances as an ENVI file with a pixel for each concentration, or any text that `parse_gas_table` takes.
hsi::plumes::GasTable read_gas_table(const Path& path);

/// Rows of a wavelength and its unit absorption, perhaps after the band's number; or of a wavelength and its radiances,
/// under a heading that gives their concentrations. An absorption per 100,000 ppm m is known by its size.
hsi::plumes::GasTable parse_gas_table(std::string_view text);

/// Rows of a wavelength and its standard deviation; or of a wavelength and a, b and c in abs(a sqrt(b + radiance) + c),
/// perhaps with an error of that fit, as EMIT's and ISOFIT's files have them.
hsi::plumes::NoiseTable parse_noise_table(std::string_view text);
/// Such a file, on a sensor's bands.
std::vector<hsi::plumes::BandNoiseModel> read_noise(const Path& path, const std::vector<double>& centres_nm);

}  // namespace tessera::io
