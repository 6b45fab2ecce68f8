#include <cpl_conv.h>

#include <cerrno>
#include <cmath>
#include <cstring>

#include "io/rasters/gdal_session.hpp"
#include "io/rasters/raster.hpp"

namespace tessera::io {
namespace {

void check_written(bool succeeded) {
  if (succeeded) return;
  // libtiff does not say why a write failed.
  const bool is_full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
  throw SystemError(std::string("cannot write the GeoTIFF: ") +
                    (is_full ? std::strerror(errno) : CPLGetLastErrorMsg()));
}

}  // namespace
}  // namespace tessera::io

void tessera_write_geotiff(const char* path, const tessera::io::MapStack& maps) {
  using namespace tessera;
  const io::Quiet quiet;
  // A side file would keep the temporary name.
  const CPLConfigOptionSetter no_side_file("GDAL_PAM_ENABLED", "NO", false);
  const std::array<const char*, 3> options = {"INTERLEAVE=BAND", "PHOTOMETRIC=MINISBLACK", nullptr};
  const auto width = static_cast<int>(maps.samples);
  auto dataset = io::owned(GDALCreate(GDALGetDriverByName("GTiff"), path, width, static_cast<int>(maps.lines),
                                      static_cast<int>(maps.names.size()), GDT_Float32, options.data()));
  io::check_written(dataset != nullptr);
  if (auto place = maps.place) {
    io::check_written(GDALSetGeoTransform(dataset.get(), place->transform.data()) == CE_None &&
                      GDALSetProjection(dataset.get(), place->wkt.c_str()) == CE_None);
  }
  for (std::size_t plane = 0; plane < maps.names.size(); ++plane) {
    auto* const band = GDALGetRasterBand(dataset.get(), static_cast<int>(plane + 1));
    GDALSetDescription(band, maps.names[plane].c_str());
    GDALSetRasterNoDataValue(band, NAN);
    if (maps.wavelengths_nm.empty()) continue;
    GDALSetMetadataItem(band, "wavelength", std::to_string(maps.wavelengths_nm[plane]).c_str(), nullptr);
    GDALSetMetadataItem(band, "wavelength_units", "Nanometers", nullptr);
  }
  maps.for_each_piece([&](Index plane, LineRange lines, std::span<float> values) {
    const auto height = static_cast<int>(lines.count);
    io::check_written(GDALRasterIO(GDALGetRasterBand(dataset.get(), static_cast<int>(plane + 1)), GF_Write, 0,
                                   static_cast<int>(lines.first), width, height, values.data(), width, height,
                                   GDT_Float32, 0, 0) == CE_None);
  });
  dataset.reset();
  io::check_written(CPLGetLastErrorType() < CE_Failure);
}
