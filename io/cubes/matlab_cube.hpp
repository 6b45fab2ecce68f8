#pragma once

#include "io/cubes/cube_file.hpp"
#include "io/matlab/reader.hpp"

namespace tessera::io {

/// An array with three axes, or a matrix of bands and pixels with the image's size beside it. `listed_bands` is the
/// length of the user's list of wavelengths, or 0.
CubeFile open_matlab_cube(const CubeRequest& request, Index listed_bands);

/// Whether an array is a list of band numbers, such as `SlectBands` or `slctBnds`, by its name and shape.
bool lists_band_numbers(const ArrayInfo& array);

/// From such a list of `count` bands: their positions among the sensor's, from 0 and ascending. Empty if there is none.
std::vector<Index> sensor_bands_in(const MatlabReader& reader, Index count);

}  // namespace tessera::io
