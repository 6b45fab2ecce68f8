#pragma once

#include <string>
#include <vector>

#include "base/file.hpp"
#include "base/matrix.hpp"

namespace tessera::io {

struct Spectra {
  Matrix values;                    ///< (spectrum, band); NaN where a value is missing
  std::vector<std::string> names;   ///< one for each spectrum, or none
  std::vector<double> wavelengths;  ///< one for each band, in nanometres if the file names a unit; or none
  std::vector<Index> bands{};       ///< in our own results: each band's position among `bands_in_file`
  Index bands_in_file = 0;
};

/// "FILE" or "FILE:VARIABLE". A file whose own name holds a colon is taken whole.
struct SpectraSource {
  explicit SpectraSource(const std::string& text);

  Path path;
  std::string variable;
};

/// What the spectra are for, which tells rows from columns and wavelengths from values.
struct SpectraHints {
  std::vector<Index> band_counts;   ///< the lengths that would do, likeliest first; empty for any
  std::vector<double> wavelengths;  ///< the cube's, or none
};

/// Reads a MATLAB, HDF5 or NumPy matrix, an ENVI library, a text table in either orientation, or a spectrometer's file.
Spectra read_spectra(const SpectraSource& source, const SpectraHints& hints);

/// Whether two lists are the same wavelengths to within 1%, in one unit or as nanometres and micrometres.
bool same_wavelengths(std::span<const double> some, std::span<const double> others);

}  // namespace tessera::io
