#include <cpl_conv.h>
#include <cpl_string.h>

#include <array>

#include "io/rasters/gdal_session.hpp"
#include "io/rasters/raster.hpp"

namespace tessera::io {
namespace {

constexpr int max_group_depth = 32;
/// The netCDF driver otherwise hides the grid mappings, and the attributes that it knows itself.
constexpr std::array<const char*, 2> show_all = {"SHOW_ALL=YES", nullptr};

template <class Handle>
std::shared_ptr<Handle> released_by(Handle* handle, void (*release)(Handle*)) {
  if (handle == nullptr) throw InputError(CPLGetLastErrorMsg());
  return {handle, release};
}

struct OpenArrays {
  std::shared_ptr<void> dataset;
  std::map<std::string, std::shared_ptr<GDALMDArrayHS>> arrays;
  std::map<std::string, Attributes> attributes;
  std::map<std::string, ArrayStorage> storage;
};

/// Releases `handles`.
Attributes attributes_in(GDALAttributeH* handles, std::size_t count) {
  Attributes attributes;
  for (auto* const handle : std::span(handles, count)) {
    auto& attribute = attributes[GDALAttributeGetName(handle)];
    const auto type = released_by(GDALAttributeGetDataType(handle), GDALExtendedDataTypeRelease);
    if (GDALExtendedDataTypeGetClass(type.get()) == GEDTC_STRING) {
      const CPLStringList texts(GDALAttributeReadAsStringArray(handle));
      for (int i = 0; i < texts.size(); ++i) attribute.texts.emplace_back(texts[i]);
    } else if (GDALExtendedDataTypeGetClass(type.get()) == GEDTC_NUMERIC) {
      std::size_t size = 0;
      double* const numbers = GDALAttributeReadAsDoubleArray(handle, &size);
      if (numbers != nullptr) attribute.numbers.assign(numbers, numbers + size);
      CPLFree(numbers);
      attribute.is_floating = GDALDataTypeIsFloating(GDALExtendedDataTypeGetNumericDataType(type.get())) != 0;
    }
  }
  GDALReleaseAttributes(handles, count);
  return attributes;
}

/// The Zarr driver takes these out of the attributes.
void restore_attributes(GDALMDArrayH array, Attributes& attributes) {
  for (const auto& [name, get] : {std::pair{"scale_factor", &GDALMDArrayGetScale},
                                  {"add_offset", &GDALMDArrayGetOffset},
                                  {"_FillValue", &GDALMDArrayGetNoDataValueAsDouble}}) {
    int is_set = 0;
    const double value = get(array, &is_set);
    if (is_set != 0) attributes.try_emplace(name, Attribute{.numbers = {value}});
  }
  if (const std::string units = GDALMDArrayGetUnit(array); !units.empty())
    attributes.try_emplace("units", Attribute{.texts = {units}});
  if (auto* const projection = GDALMDArrayGetSpatialRef(array)) {
    attributes["crs"] = {.texts = {wkt_of(projection)}};
    OSRRelease(projection);
  }
}

void add_array(const std::shared_ptr<GDALMDArrayHS>& array, const std::string& name, OpenArrays& open,
               ArrayFile& file) {
  const auto type = released_by(GDALMDArrayGetDataType(array.get()), GDALExtendedDataTypeRelease);
  ArrayInfo info{name, {}, sample_type_of(GDALExtendedDataTypeGetNumericDataType(type.get())), "not numeric"};
  if (info.type) info.type_name = name_of(*info.type);
  auto& storage = open.storage[name];
  std::size_t count = 0;
  auto* const axes = GDALMDArrayGetDimensions(array.get(), &count);
  for (auto* const axis : std::span(axes, count)) {
    info.shape.push_back(static_cast<Index>(GDALDimensionGetSize(axis)));
    storage.axis_names.emplace_back(GDALDimensionGetName(axis));
  }
  GDALReleaseDimensions(axes, count);
  auto* const chunk = GDALMDArrayGetBlockSize(array.get(), &count);
  if (chunk != nullptr) storage.chunk_shape.assign(chunk, chunk + count);
  CPLFree(chunk);
  auto* const handles = GDALMDArrayGetAttributes(array.get(), &count, show_all.data());
  auto& attributes = open.attributes[name] = attributes_in(handles, count);
  if (!file.is_netcdf) restore_attributes(array.get(), attributes);
  open.arrays[name] = array;
  file.arrays.push_back(info);
}

void add_group(GDALGroupH group, const std::string& prefix, int depth, OpenArrays& open, ArrayFile& file) {
  std::size_t count = 0;
  auto* const handles = GDALGroupGetAttributes(group, &count, nullptr);
  open.attributes[prefix.empty() ? "/" : prefix] = attributes_in(handles, count);
  const CPLStringList arrays(GDALGroupGetMDArrayNames(group, show_all.data()));
  for (int i = 0; i < arrays.size(); ++i) {
    // One of a type that GDAL lacks does not spoil those beside it.
    if (auto* const array = GDALGroupOpenMDArray(group, arrays[i], nullptr))
      add_array(released_by(array, GDALMDArrayRelease), prefix + "/" + arrays[i], open, file);
  }
  const CPLStringList groups(GDALGroupGetGroupNames(group, nullptr));
  for (int i = 0; depth < max_group_depth && i < groups.size(); ++i) {
    add_group(released_by(GDALGroupOpenGroup(group, groups[i], nullptr), GDALGroupRelease).get(),
              prefix + "/" + groups[i], depth + 1, open, file);
  }
}

GDALDataType gdal_type_of(SampleType type) {
  for (int code = GDT_Byte; code < GDT_TypeCount; ++code) {
    if (sample_type_of(static_cast<GDALDataType>(code)) == type) return static_cast<GDALDataType>(code);
  }
  return GDT_Unknown;
}

}  // namespace
}  // namespace tessera::io

void tessera_open_arrays(const char* path, tessera::io::ArrayFile& file) {
  using namespace tessera;
  const io::Quiet quiet;
  const auto open = std::make_shared<io::OpenArrays>();
  open->dataset =
      io::owned(GDALOpenEx(path, GDAL_OF_MULTIDIM_RASTER | GDAL_OF_VERBOSE_ERROR, nullptr, nullptr, nullptr));
  if (!open->dataset) throw InputError(CPLGetLastErrorMsg());
  file.format = GDALGetDriverShortName(GDALGetDatasetDriver(open->dataset.get()));
  file.is_netcdf = file.format == "netCDF";
  io::add_group(io::released_by(GDALDatasetGetRootGroup(open->dataset.get()), GDALGroupRelease).get(), "", 0, *open,
                file);
  file.attributes = [open](const std::string& object) { return open->attributes.at(object); };
  file.storage = [open](const std::string& array) { return open->storage.at(array); };
  file.read_text = [](const std::string& /*array*/) { return std::string(); };
  file.read_box = [open](const std::string& array, const std::vector<Index>& first, const std::vector<Index>& extent,
                         SampleType type, void* values) {
    const io::Quiet reading;
    const std::vector<GUInt64> start(first.begin(), first.end());
    const std::vector<std::size_t> count(extent.begin(), extent.end());
    const auto wanted =
        io::released_by(GDALExtendedDataTypeCreate(io::gdal_type_of(type)), GDALExtendedDataTypeRelease);
    io::check_read(GDALMDArrayRead(open->arrays.at(array).get(), start.data(), count.data(), nullptr, nullptr,
                                   wanted.get(), values, nullptr, 0) != 0);
  };
}
