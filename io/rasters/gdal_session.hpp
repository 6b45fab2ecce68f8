#pragma once

#include <cpl_conv.h>
#include <dlfcn.h>
#include <gdal.h>
#include <ogr_srs_api.h>

#include <array>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/error.hpp"
#include "base/sample_type.hpp"

// What the files of the GDAL module share.
namespace tessera::io {

/// Strips are read whole, so the cache need only hold the blocks that straddle two of them.
constexpr Index cache_bytes = 32 * mebibyte;

/// A wheel carries GDAL's tables beside the module, since the system may have none, or those of another version.
inline bool use_own_tables() {
  Dl_info module{};
  ::dladdr(reinterpret_cast<void*>(use_own_tables), &module);
  const auto folder = std::filesystem::path(module.dli_fname).replace_filename("gdal-data");
  if (!is_directory(folder)) return false;
  OSRSetPROJSearchPaths(std::array<const char*, 2>{folder.c_str(), nullptr}.data());
  CPLSetConfigOption("GDAL_DATA", folder.c_str());
  // The system's plug-ins would bring the system's GDAL.
  CPLSetConfigOption("GDAL_DRIVER_PATH", "disable");
  return true;
}

/// Keeps the cache small while any call of ours is at work. A host process may share GDAL, and gets its own size back.
inline void count_cache_users(int change) {
  static std::mutex mutex;
  static int users = 0;
  static GIntBig hosts_bytes = 0;
  const std::scoped_lock lock(mutex);
  if (users == 0) hosts_bytes = GDALGetCacheMax64();
  users += change;
  GDALSetCacheMax64(users == 0 ? hosts_bytes : cache_bytes);
}

/// GDAL's messages reach users only inside ours.
class Quiet {
 public:
  Quiet() {
    [[maybe_unused]] static const bool has_own_tables = use_own_tables();
    if (GDALGetDriverCount() == 0) GDALAllRegister();
    count_cache_users(1);
    CPLPushErrorHandler(CPLQuietErrorHandler);
    CPLErrorReset();
  }
  Quiet(const Quiet&) = delete;
  Quiet& operator=(const Quiet&) = delete;
  ~Quiet() {
    CPLPopErrorHandler();
    count_cache_users(-1);
  }
};

inline std::shared_ptr<void> owned(GDALDatasetH dataset) {
  return dataset == nullptr ? nullptr : std::shared_ptr<void>(dataset, GDALClose);
}

/// Nothing for complex samples.
inline std::optional<SampleType> sample_type_of(GDALDataType type) {
  using enum SampleType;
  static const std::map<std::string, SampleType> types = {
      {"Byte", uint8},    {"Int8", int8},   {"Int16", int16},   {"UInt16", uint16},   {"Int32", int32},
      {"UInt32", uint32}, {"Int64", int64}, {"UInt64", uint64}, {"Float32", float32}, {"Float64", float64}};
  const char* const name = GDALGetDataTypeName(type);
  return name != nullptr && types.contains(name) ? std::optional(types.at(name)) : std::nullopt;
}

using Projection = std::shared_ptr<void>;

/// Null if GDAL does not know it. Coordinates are easting first, as a transform's are.
inline Projection projection_named(const std::string& text) {
  Projection projection(OSRNewSpatialReference(nullptr), OSRRelease);
  // GDAL would also take the name of a file or a URL here.
  const bool is_definition =
      text.find('[') != std::string::npos || text.starts_with("+") || STARTS_WITH_CI(text.c_str(), "EPSG:");
  if (!is_definition || STARTS_WITH_CI(text.c_str(), "http") || text.starts_with("/") ||
      OSRSetFromUserInput(projection.get(), text.c_str()) != OGRERR_NONE)
    return nullptr;
  OSRSetAxisMappingStrategy(projection.get(), OAMS_TRADITIONAL_GIS_ORDER);
  return projection;
}

inline std::string wkt_of(OGRSpatialReferenceH projection) {
  char* text = nullptr;
  std::string wkt = OSRExportToWkt(projection, &text) == OGRERR_NONE ? text : "";
  CPLFree(text);
  return wkt;
}

inline void check_read(bool succeeded) {
  if (!succeeded) throw InputError(std::string("is damaged or cut short: ") + CPLGetLastErrorMsg());
}

}  // namespace tessera::io
