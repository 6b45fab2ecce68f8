#pragma once

#include "io/cubes/array_axes.hpp"

namespace tessera::io {

/// From the `GeoTransform` and the `crs_wkt` or `spatial_ref` of an object, as GDAL, EMIT and our results write them.
std::optional<Georeference> georeference_in(const Attributes& attributes);

/// Sets where a cube lies: by CF's coordinates and grid mapping, an HDF-EOS grid, ENVI's `map info` as NEON keeps it,
/// or EMIT's or AVIRIS's lookup table.
void read_array_place(const ArrayFile& file, const CubeArray& array, CubeFile& cube);

}  // namespace tessera::io
