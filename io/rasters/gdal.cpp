#include <cpl_conv.h>
#include <gdal.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <map>
#include <memory>

#include "base/error.hpp"
#include "io/rasters/raster.hpp"

namespace tessera::io {
namespace {

/// Strips are read whole, so the cache need only hold the blocks that straddle two of them.
constexpr Index cache_bytes = 32 * mebibyte;

/// GDAL's messages reach users only inside ours.
class Quiet {
 public:
  Quiet() {
    if (GDALGetDriverCount() == 0) GDALAllRegister();
    GDALSetCacheMax64(cache_bytes);
    CPLPushErrorHandler(CPLQuietErrorHandler);
    CPLErrorReset();
  }
  Quiet(const Quiet&) = delete;
  Quiet& operator=(const Quiet&) = delete;
  ~Quiet() { CPLPopErrorHandler(); }
};

std::shared_ptr<void> owned(GDALDatasetH dataset) {
  return dataset == nullptr ? nullptr : std::shared_ptr<void>(dataset, GDALClose);
}

std::string item_of(GDALMajorObjectH object, const char* name, const char* domain = nullptr) {
  const char* const text = GDALGetMetadataItem(object, name, domain);
  return text == nullptr ? "" : text;
}

SampleType sample_type_of(GDALDataType type) {
  using enum SampleType;
  static const std::map<std::string, SampleType> types = {
      {"Byte", uint8},    {"Int8", int8},   {"Int16", int16},   {"UInt16", uint16},   {"Int32", int32},
      {"UInt32", uint32}, {"Int64", int64}, {"UInt64", uint64}, {"Float32", float32}, {"Float64", float64}};
  const std::string name = GDALGetDataTypeName(type);
  if (!types.contains(name)) throw InputError("its samples are " + name + "; only real ones are read");
  return types.at(name);
}

void read_bands(GDALDatasetH dataset, Raster& raster) {
  auto& cube = raster.file.cube;
  auto* const first = GDALGetRasterBand(dataset, 1);
  int has_no_data = 0;
  if (const double no_data = GDALGetRasterNoDataValue(first, &has_no_data); has_no_data != 0) cube.no_data = no_data;
  const double gain = GDALGetRasterScale(first, nullptr);
  // A gain of 0.0001 stands for exactly 10,000.
  cube.scale = std::abs(std::round(1 / gain) * gain - 1) < 1e-7 ? std::round(1 / gain) : 1 / gain;
  bool is_uniform = true;
  for (int number = 1; number <= cube.layout.bands; ++number) {
    auto* const band = GDALGetRasterBand(dataset, number);
    is_uniform = is_uniform && GDALGetRasterScale(band, nullptr) == gain && GDALGetRasterOffset(band, nullptr) == 0;
    if (const auto good = item_of(band, "bbl"); !good.empty() && CPLAtof(good.c_str()) == 0)
      cube.flagged_bands.push_back(number - 1);
    const auto own = item_of(band, "wavelength");
    const auto wavelength = own.empty() ? item_of(band, "CENTRAL_WAVELENGTH_UM", "IMAGERY") : own;
    if (wavelength.empty()) continue;
    raster.wavelengths.push_back(CPLAtof(wavelength.c_str()));
    raster.wavelength_units = own.empty() ? "um" : item_of(band, "wavelength_units");
  }
  if (raster.wavelength_units.empty()) raster.wavelength_units = item_of(dataset, "wavelength_units");
  if (!is_uniform)
    raster.file.warnings.emplace_back("the bands' offsets are not applied, and all take the first one's scale");
}

void check_written(bool succeeded) {
  if (succeeded) return;
  // libtiff does not say why a write failed.
  const bool is_full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
  throw SystemError(std::string("cannot write the GeoTIFF: ") +
                    (is_full ? std::strerror(errno) : CPLGetLastErrorMsg()));
}

}  // namespace
}  // namespace tessera::io

void tessera_open_raster(const char* path, tessera::io::Raster& raster) {
  using namespace tessera;
  const io::Quiet quiet;
  const auto dataset = io::owned(GDALOpenEx(path, GDAL_OF_RASTER | GDAL_OF_VERBOSE_ERROR, nullptr, nullptr, nullptr));
  if (!dataset) throw InputError(CPLGetLastErrorMsg());
  const int bands = GDALGetRasterCount(dataset.get());
  if (bands == 0) throw InputError("it has no bands of its own");
  auto* const first = GDALGetRasterBand(dataset.get(), 1);
  const auto type = GDALGetRasterDataType(first);
  auto& file = raster.file;
  auto& cube = file.cube;
  const bool by_pixel = io::item_of(dataset.get(), "INTERLEAVE", "IMAGE_STRUCTURE") == "PIXEL";
  cube.layout = {GDALGetRasterYSize(dataset.get()), GDALGetRasterXSize(dataset.get()), bands, io::sample_type_of(type),
                 by_pixel};
  file.format = GDALGetDriverLongName(GDALGetDatasetDriver(dataset.get()));
  file.interleave = by_pixel ? "bip" : "by bands";
  int block_samples = 0;
  int block_lines = 0;
  GDALGetBlockSize(first, &block_samples, &block_lines);
  cube.lines_per_read = std::max(1, block_lines);
  if (bands <= io::max_bands) io::read_bands(dataset.get(), raster);
  if (Georeference place; GDALGetGeoTransform(dataset.get(), place.transform.data()) == CE_None) {
    place.wkt = GDALGetProjectionRef(dataset.get());
    file.place = place;
  }
  cube.read = [dataset, type, layout = cube.layout](LineRange lines, std::byte* samples) {
    const io::Quiet reading;
    const auto width = static_cast<int>(layout.samples);
    const auto height = static_cast<int>(lines.count);
    const Index bytes = sample_bytes(layout.type);
    if (GDALDatasetRasterIOEx(dataset.get(), GF_Read, 0, static_cast<int>(lines.first), width, height, samples, width,
                              height, type, static_cast<int>(layout.bands), nullptr, layout.offset(0, 1, 0) * bytes,
                              layout.line_bytes(), layout.offset(0, 0, 1) * bytes, nullptr) != CE_None) {
      throw InputError(std::string("is damaged or cut short: ") + CPLGetLastErrorMsg());
    }
  };
}

void tessera_write_geotiff(const char* path, const tessera::io::MapStack& maps) {
  using namespace tessera;
  const io::Quiet quiet;
  // A side file would keep the temporary name.
  CPLSetConfigOption("GDAL_PAM_ENABLED", "NO");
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
