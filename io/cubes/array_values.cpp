#include "io/cubes/array_values.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "io/cubes/gains.hpp"

namespace tessera::io {
namespace {

/// What the netCDF library puts into samples that are never written. Bytes may all be data.
std::optional<double> netcdf_default_fill(SampleType type) {
  using enum SampleType;
  switch (type) {
    case int16: return -32767;
    case uint16: return 65535;
    case int32: return -2147483647;
    case uint32: return 4294967295;
    case float32:
    case float64: return 9.9692099683868690e36;
    default: return std::nullopt;
  }
}

/// netCDF-3 has no unsigned types, so an attribute says that the bits are to be read as one.
bool says_unsigned(const Attributes& attributes) { return lower_case(text_in(attributes, {"_Unsigned"})) == "true"; }

SampleType unsigned_type(SampleType type) {
  using enum SampleType;
  return type == int8 ? uint8 : type == int16 ? uint16 : type == int32 ? uint32 : type == int64 ? uint64 : type;
}

std::vector<double> no_data_of(const ArrayFile& file, const CubeArray& array) {
  std::vector<double> values;
  for (const char* name : {"Data_Ignore_Value", "data_ignore_value", "data ignore value", "_FillValue", "missing_value",
                           "nodata", "NoData", "nodata_value"})
    std::ranges::copy(numbers_in(array.attributes, {name}), std::back_inserter(values));
  // Under _Unsigned, the default fill would lie in the middle of the data.
  if (array.attributes.contains("_FillValue") || says_unsigned(array.attributes)) return values;
  auto unwritten = array.storage.unwritten;
  if (!unwritten && file.is_netcdf) unwritten = netcdf_default_fill(array.layout.type);
  if (unwritten.value_or(0) != 0) values.push_back(*unwritten);
  return values;
}

/// CF wants the range in stored values. Some writers give it unpacked, in the type of the scale factor.
void pack_range(const CubeArray& array, const Cube& cube, ValidValues& valid) {
  const bool is_real = std::ranges::any_of(std::array{"valid_range", "valid_min", "valid_max"}, [&](const char* name) {
    return array.attributes.contains(name) && array.attributes.at(name).is_floating;
  });
  if (!is_real || is_floating(cube.layout.type) || cube.gain(0) == 0) return;
  const double bits = 8 * static_cast<double>(sample_bytes(cube.layout.type));
  std::array ends = {valid.min, valid.max};
  for (double& end : ends) {
    end = std::round((end - cube.offset(0)) / cube.gain(0));
    if (std::isfinite(end) && std::abs(end) > 2 * std::exp2(bits)) return;
  }
  std::tie(valid.min, valid.max) = std::minmax(ends[0], ends[1]);
}

}  // namespace

void read_array_values(const ArrayFile& file, const CubeArray& array, CubeFile& cube) {
  const auto& attributes = array.attributes;
  // NEON's Scale_Factor divides; CF's scale_factor multiplies.
  const auto divisor = numbers_in(attributes, {"Scale_Factor", "reflectance_scale_factor", "reflectance scale factor"});
  if (divisor.empty()) {
    set_gains(cube.cube, numbers_in(attributes, {"scale_factor"}), numbers_in(attributes, {"add_offset"}));
  } else {
    cube.cube.scale = divisor.front();
  }

  ValidValues valid{.no_data = no_data_of(file, array)};
  if (const auto least = numbers_in(attributes, {"valid_min"}); !least.empty()) valid.min = least.front();
  if (const auto most = numbers_in(attributes, {"valid_max"}); !most.empty()) valid.max = most.front();
  if (const auto range = numbers_in(attributes, {"valid_range"}); range.size() == 2) {
    valid.min = range[0];
    valid.max = range[1];
  }
  auto& type = cube.cube.layout.type;
  if (says_unsigned(attributes) && !is_floating(type)) {
    type = unsigned_type(type);
    const auto wrap = [span = std::exp2(8 * static_cast<double>(sample_bytes(type)))](double& value) {
      if (value <= -1 && value >= -span / 2) value += span;
    };
    std::ranges::for_each(valid.no_data, wrap);
    wrap(valid.min);
    wrap(valid.max);
  }
  pack_range(array, cube.cube, valid);
  cube.validity.values.assign(1, valid);
}

}  // namespace tessera::io
