#pragma once

#include "io/cubes/cube_file.hpp"
#include "io/hdf5/reader.hpp"

namespace tessera::io {

/// From the `crs_wkt` or `spatial_ref` and the `GeoTransform` of an object, as GDAL, EMIT and our results write them.
std::optional<Georeference> georeference_of(const Hdf5Reader& reader, const std::string& object);

/// Sets where the file's cube lies: by its CF grid mapping, NEON's metadata, or EMIT's lookup table.
void read_place(const std::shared_ptr<const Hdf5Reader>& reader, CubeFile& file);

}  // namespace tessera::io
