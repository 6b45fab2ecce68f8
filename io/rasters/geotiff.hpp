#pragma once

#include <optional>

#include "io/rasters/raster.hpp"

// GDAL takes longer to load than a scene takes to read, and reads under one lock. So the common TIFF does without it.
namespace tessera::io {

struct GeoTiff {
  Raster raster;
  /// False if only the samples are known, and GDAL must describe them: for a projection other than UTM or latitude and
  /// longitude on WGS 84, control points, masks, pages, or a file beside it that GDAL reads.
  bool is_described = false;
};

/// Nothing if the file is no TIFF, or one whose samples only GDAL can read.
std::optional<GeoTiff> open_geotiff(const Path& path);

}  // namespace tessera::io
