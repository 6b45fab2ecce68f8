#include "io/rasters/raster.hpp"

#include "base/error.hpp"
#include "base/module.hpp"
#include "io/hdf5/library.hpp"

namespace tessera::io {

CubeFile open_raster(const Path& path) {
  Raster raster;
  with_prefix(path.string() + ": has no ENVI header (.hdr) beside it, and cannot be read as another raster", [&] {
    static const auto open = TESSERA_MODULE_FUNCTION("gdal", tessera_open_raster, "libgdal-dev");
    const auto lock = lock_format_libraries();
    // GDAL would take a name such as "NETCDF:x" for a driver's.
    open(absolute(path).c_str(), raster);
  });
  auto& file = raster.file;
  with_prefix(path, [&] { check_limits(file.cube.layout); });
  if (!raster.wavelengths.empty()) set_wavelengths(file, std::move(raster.wavelengths), raster.wavelength_units);
  file.cube.read = [path, read = file.cube.read](LineRange lines, std::byte* samples) {
    const auto lock = lock_format_libraries();
    with_prefix(path, [&] { read(lines, samples); });
  };
  return std::move(file);
}

void write_geotiff(const Path& path, const MapStack& maps) {
  static const auto write = TESSERA_MODULE_FUNCTION("gdal", tessera_write_geotiff, "libgdal-dev");
  const auto lock = lock_format_libraries();
  write(absolute(path).c_str(), maps);
}

}  // namespace tessera::io
