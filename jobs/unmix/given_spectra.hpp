#pragma once

#include "base/cube.hpp"
#include "io/spectra/spectra.hpp"

namespace tessera {

/// Spectra on the cube's `used` bands (positions in its file), with NaN where they have no value. They are resampled
/// if both have wavelengths, and are else matched by position to all bands, the unflagged ones, or those used.
io::Spectra read_spectra_for(const io::SpectraSource& source, const Cube& cube, const std::vector<Index>& used);

/// Takes the bands that some spectrum lacks out of `kept`, with a warning. Refuses if they are most.
void keep_covered_bands(const Path& source, const Matrix& spectra, std::vector<Index>& kept,
                        std::vector<std::string>& warnings);

}  // namespace tessera
