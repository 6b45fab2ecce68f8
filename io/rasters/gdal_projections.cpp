#include <cpl_conv.h>
#include <cpl_vsi.h>
#include <gdal_priv.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <iterator>
#include <sstream>

#include "base/error.hpp"
#include "io/rasters/gdal_session.hpp"
#include "io/rasters/raster.hpp"

namespace tessera::io {
namespace {

std::string projection_of_raster(const char* name) {
  const auto dataset = owned(GDALOpenEx(name, GDAL_OF_RASTER, nullptr, nullptr, nullptr));
  return dataset ? GDALGetProjectionRef(dataset.get()) : "";
}

/// GDAL reads the keys only from a header, so they go into that of a cube in memory.
std::string projection_of_envi_keys(const std::string& keys) {
  std::string header = "ENVI\nsamples = 2\nlines = 2\nbands = 1\ndata type = 1\ninterleave = bsq\n" + keys;
  std::string samples(4, '\0');
  const std::array files = {std::pair{"/vsimem/tessera.hdr", &header}, std::pair{"/vsimem/tessera.img", &samples}};
  for (const auto& [name, bytes] : files)
    VSIFCloseL(VSIFileFromMemBuffer(name, reinterpret_cast<GByte*>(bytes->data()), bytes->size(), FALSE));
  const auto wkt = projection_of_raster(files[1].first);
  // GDAL warns of a datum that it does not know, and takes WGS 84.
  const bool is_guess = CPLGetLastErrorType() != CE_None;
  for (const auto& file : files) VSIUnlink(file.first);
  return is_guess ? "" : wkt;
}

void write_cf_mapping(const std::string& path, const std::string& attributes) {
  auto* const driver = GetGDALDriverManager()->GetDriverByName("netCDF");
  const std::array<const char*, 2> classic = {"FORMAT=NC", nullptr};
  const GDALDatasetUniquePtr file(
      driver == nullptr ? nullptr : driver->CreateMultiDimensional(path.c_str(), nullptr, classic.data()));
  if (!file) return;
  const auto root = file->GetRootGroup();
  const auto real = GDALExtendedDataType::Create(GDT_Float64);
  const auto text = GDALExtendedDataType::CreateString();
  const auto map =
      root->CreateMDArray("map", {root->CreateDimension("y", "", "", 2), root->CreateDimension("x", "", "", 2)}, real);
  const auto mapping = root->CreateMDArray("crs", {}, real);
  if (!map || !mapping) return;
  const auto write_text = [&](GDALMDArray& array, const std::string& name, const std::string& value) {
    if (const auto attribute = array.CreateAttribute(name, {}, text)) attribute->Write(value.c_str());
  };
  write_text(*map, "grid_mapping", "crs");
  std::istringstream lines(attributes);
  for (std::string line; std::getline(lines, line);) {
    const auto end = line.find_first_of("=:");
    if (end == std::string::npos) continue;
    if (line[end] == '=') {
      write_text(*mapping, line.substr(0, end), line.substr(end + 1));
      continue;
    }
    std::istringstream words(line.substr(end + 1));
    const std::vector<double> numbers(std::istream_iterator<double>{words}, {});
    if (const auto attribute = mapping->CreateAttribute(line.substr(0, end), {numbers.size()}, real))
      attribute->Write(numbers.data(), numbers.size());
  }
}

/// GDAL reads a grid mapping only from a file. It cannot open the cube's own netCDF-4 if this program has another HDF5
/// than GDAL has, so the attributes go into a netCDF-3 file.
std::string projection_of_cf_mapping(const std::string& attributes) {
  std::string folder = std::filesystem::temp_directory_path() / "tessera-XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) throw SystemError(folder + ": cannot make a temporary folder");
  const auto path = folder + "/mapping.nc";
  write_cf_mapping(path, attributes);
  auto wkt = projection_of_raster(path.c_str());
  std::filesystem::remove_all(folder);
  return wkt;
}

}  // namespace
}  // namespace tessera::io

void tessera_find_projection(tessera::io::ProjectionSource source, const char* text, std::string& wkt) {
  using namespace tessera::io;
  const Quiet quiet;
  auto projection = projection_named(source == ProjectionSource::cf_mapping  ? projection_of_cf_mapping(text)
                                     : source == ProjectionSource::envi_keys ? projection_of_envi_keys(text)
                                                                             : text);
  if (!projection || OSRIsLocal(projection.get()) != 0) return;
  // The registered one has a name that users know.
  if (OSRAutoIdentifyEPSG(projection.get()) == OGRERR_NONE) {
    const char* const code = OSRGetAuthorityCode(projection.get(), nullptr);
    const auto registered = code == nullptr ? nullptr : projection_named(std::string("EPSG:") + code);
    if (registered && OSRGetLinearUnits(registered.get(), nullptr) == OSRGetLinearUnits(projection.get(), nullptr))
      projection = registered;
  }
  wkt = wkt_of(projection.get());
}

void tessera_reproject(const char* from_wkt, const char* to_wkt, double& x, double& y) {
  using namespace tessera::io;
  const Quiet quiet;
  const auto from = projection_named(from_wkt);
  const auto to = projection_named(to_wkt);
  if (!from || !to || OSRIsLocal(from.get()) != 0 || OSRIsLocal(to.get()) != 0) return;
  auto* const way = OCTNewCoordinateTransformation(from.get(), to.get());
  if (way == nullptr || OCTTransform(way, 1, &x, &y, nullptr) == 0) x = y = NAN;
  OCTDestroyCoordinateTransformation(way);
}
