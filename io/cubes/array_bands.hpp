#pragma once

#include "io/cubes/array_axes.hpp"

namespace tessera::io {

/// The lengths of the lists of wavelengths that could be an array's, likeliest first. Its axes need not be known.
std::vector<Index> wavelength_counts(const ArrayFile& file, const CubeArray& array);

/// Sets a cube's wavelengths, widths and bad bands, from its coordinates, its attributes or lists elsewhere in the
/// file.
void read_array_bands(const ArrayFile& file, const CubeArray& array, CubeFile& cube);

}  // namespace tessera::io
