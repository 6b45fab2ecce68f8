#pragma once

#include <string>
#include <vector>

#include "base/cube.hpp"
#include "io/spectra/spectra.hpp"

namespace tessera {

/// Reads spectra that cover all the cube's bands, those that are not flagged, or those that are used, and returns them
/// on the `used` bands (positions in the file). `kept` lists the indices into `used` at which they must have values.
io::Spectra read_given_spectra(const io::SpectraSource& source, const Cube& cube, const std::vector<Index>& used,
                               const std::vector<Index>& kept, std::vector<std::string>& warnings);

}  // namespace tessera
