#include <cpl_conv.h>
#include <cpl_vsi.h>

#include <cerrno>
#include <cmath>
#include <cstring>

#include "io/rasters/gdal_session.hpp"
#include "io/rasters/raster.hpp"

namespace tessera::io {
namespace {

constexpr Index tile_side = 256;

void check_written(bool succeeded) {
  if (succeeded) return;
  // libtiff does not say why a write failed.
  const bool is_full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
  throw SystemError(std::string("cannot write the GeoTIFF: ") +
                    (is_full ? std::strerror(errno) : CPLGetLastErrorMsg()));
}

void fill_raster(GDALDatasetH dataset, const MapStack& maps) {
  const auto width = static_cast<int>(maps.samples);
  if (auto place = maps.place) {
    check_written(GDALSetGeoTransform(dataset, place->transform.data()) == CE_None &&
                  GDALSetProjection(dataset, place->wkt.c_str()) == CE_None);
  }
  for (std::size_t plane = 0; plane < maps.names.size(); ++plane) {
    auto* const band = GDALGetRasterBand(dataset, static_cast<int>(plane + 1));
    GDALSetDescription(band, maps.names[plane].c_str());
    GDALSetRasterNoDataValue(band, NAN);
    if (maps.wavelengths_nm.empty()) continue;
    GDALSetMetadataItem(band, "wavelength", std::to_string(maps.wavelengths_nm[plane]).c_str(), nullptr);
    GDALSetMetadataItem(band, "wavelength_units", "Nanometers", nullptr);
  }
  maps.for_each_piece([&](Index plane, LineRange lines, std::span<float> values) {
    const auto height = static_cast<int>(lines.count);
    check_written(GDALRasterIO(GDALGetRasterBand(dataset, static_cast<int>(plane + 1)), GF_Write, 0,
                               static_cast<int>(lines.first), width, height, values.data(), width, height, GDT_Float32,
                               0, 0) == CE_None);
  });
  std::vector<int> factors;
  for (Index factor = 2; std::max(maps.lines, maps.samples) > factor * tile_side / 2; factor *= 2)
    factors.push_back(static_cast<int>(factor));
  if (factors.empty()) return;
  check_written(GDALBuildOverviews(dataset, maps.holds_indices ? "NEAREST" : "AVERAGE",
                                   static_cast<int>(factors.size()), factors.data(), 0, nullptr, nullptr,
                                   nullptr) == CE_None);
}

}  // namespace
}  // namespace tessera::io

void tessera_write_geotiff(const char* path, const tessera::io::MapStack& maps) {
  using namespace tessera::io;
  const Quiet quiet;
  // A side file would keep the temporary name.
  const CPLConfigOptionSetter no_side_file("GDAL_PAM_ENABLED", "NO", false);
  // A COG has its overviews before its data, so it can only be copied from another raster.
  const auto plain_path = std::string(path) + ".plain.partial";
  const std::unique_ptr<const char, decltype(&VSIUnlink)> remover(plain_path.c_str(), VSIUnlink);
  std::vector<const char*> options = {"INTERLEAVE=BAND", "PHOTOMETRIC=MINISBLACK", "TILED=YES", "BIGTIFF=IF_SAFER",
                                      nullptr};
  const auto plain =
      owned(GDALCreate(GDALGetDriverByName("GTiff"), plain_path.c_str(), static_cast<int>(maps.samples),
                       static_cast<int>(maps.lines), static_cast<int>(maps.names.size()), GDT_Float32, options.data()));
  check_written(plain != nullptr);
  fill_raster(plain.get(), maps);
  GDALFlushCache(plain.get());
  check_written(CPLGetLastErrorType() < CE_Failure);

  // The COG driver puts all bands into each tile. With more bands, such a tile would not fit in memory.
  constexpr std::size_t max_interleaved_bands = 256;
  const bool interleaves = maps.names.size() <= max_interleaved_bands;
  // With no predictor: on fractions and on scaled integers, the one for floats takes longer and gives larger files.
  options.insert(options.begin(), {"COPY_SRC_OVERVIEWS=YES", "COMPRESS=DEFLATE", "ZLEVEL=1"});
  if (interleaves) options = {"BLOCKSIZE=256", "COMPRESS=DEFLATE", "LEVEL=1", "BIGTIFF=IF_SAFER", nullptr};
  auto* const copy = GDALCreateCopy(GDALGetDriverByName(interleaves ? "COG" : "GTiff"), path, plain.get(), TRUE,
                                    const_cast<char**>(options.data()), nullptr, nullptr);
  check_written(owned(copy) != nullptr);
  check_written(CPLGetLastErrorType() < CE_Failure);
}
