#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/cubes/cube_file.hpp"

// GeoTIFF, ERDAS and the other rasters that GDAL knows. The module's functions need the libraries' lock.
namespace tessera::io {

/// What the module finds in a file. Its wavelengths are as the file has them.
struct Raster {
  CubeFile file;
  std::vector<double> wavelengths;
  std::string wavelength_units;
};

/// Single-precision maps, with NaN for no data.
struct MapStack {
  Index lines = 0;
  Index samples = 0;
  std::vector<std::string> names;      ///< one for each plane
  std::vector<double> wavelengths_nm;  ///< likewise, or none
  std::optional<Georeference> place;
  std::function<void(Index plane, LineRange, float*)> read;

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
void write_geotiff(const Path& path, const MapStack& maps);

}  // namespace tessera::io

extern "C" {
void tessera_open_raster(const char* path, tessera::io::Raster& raster);
void tessera_write_geotiff(const char* path, const tessera::io::MapStack& maps);
}
