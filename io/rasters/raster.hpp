#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/array_file.hpp"
#include "io/cubes/cube_file.hpp"

// GeoTIFF, ERDAS and the other rasters that GDAL knows. The module's functions need the libraries' lock.
namespace tessera::io {

/// GDAL's metadata items, by their names in lower case.
using Metadata = std::map<std::string, std::string>;

struct RasterBand {
  std::string name;
  double gain = 1;
  double offset = 0;
  Metadata metadata;  ///< with that of the IMAGERY domain
};

/// What the module finds in a file. `file` has its layout, validity, place and a way to read it.
struct Raster {
  CubeFile file;
  std::vector<RasterBand> bands;
  Metadata metadata;
  Metadata envi_keys;  ///< the ENVI domain: what is left of the header of a cube that the raster was made from
};

enum class ProjectionSource {
  name,       ///< "EPSG:26911", or a PROJ string
  envi_keys,  ///< the lines `map info` and `projection info`
  cf_mapping  ///< a line for each attribute of a grid mapping: `name=text`, or `name:` and numbers
};

/// Single-precision maps, with NaN for no data.
struct MapStack {
  Index lines = 0;
  Index samples = 0;
  std::vector<std::string> names;      ///< one for each plane
  std::vector<double> wavelengths_nm;  ///< likewise, or none
  std::optional<Georeference> place;
  std::function<void(Index plane, LineRange, float*)> read;
  bool holds_indices = false;  ///< which cannot be averaged

  /// Calls `visit` with pieces of a few megabytes, plane after plane.
  void for_each_piece(const std::function<void(Index plane, LineRange, std::span<float>)>& visit) const {
    const Index height = std::max<Index>(1, mebibyte / samples);
    std::vector<float> values;
    for (Index plane = 0; plane < std::ssize(names); ++plane) {
      for (Index first = 0; first < lines; first += height) {
        const LineRange piece{first, std::min(height, lines - first)};
        values.resize(piece.count * samples);
        read(plane, piece, values.data());
        visit(plane, piece, values);
      }
    }
  }
};

CubeFile open_raster(const Path& path);

/// netCDF-3, or a Zarr folder.
ArrayFile open_gdal_arrays(const Path& path);

/// As WKT; "" if GDAL does not know it, or the build has no GDAL.
std::string projection_by_gdal(ProjectionSource source, const std::string& text);

/// A point of one projection in another. It stays as it is if either is unknown, and is NaN if GDAL finds no way.
std::array<double, 2> reproject(std::array<double, 2> point, const std::string& from_wkt, const std::string& to_wkt);

/// Cloud-optimised: in compressed tiles, with overviews.
void write_geotiff(const Path& path, const MapStack& maps);

}  // namespace tessera::io

extern "C" {
void tessera_open_raster(const char* path, tessera::io::Raster& raster);
void tessera_open_arrays(const char* path, tessera::io::ArrayFile& file);
void tessera_find_projection(tessera::io::ProjectionSource source, const char* text, std::string& wkt);
void tessera_reproject(const char* from_wkt, const char* to_wkt, double& x, double& y);
void tessera_write_geotiff(const char* path, const tessera::io::MapStack& maps);
}
