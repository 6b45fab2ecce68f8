#include "io/cubes/hdf_eos.hpp"

#include <cmath>

#include "base/text.hpp"
#include "io/cubes/map_info.hpp"

namespace tessera::io {
namespace {

/// The KEY=VALUE lines of the swath or grid that holds /HDFEOS/{SWATHS,GRIDS}/NAME/.../FIELD, with that field's
/// DimList.
std::map<std::string, std::string> structure_of(const ArrayFile& file, const std::string& array) {
  const auto parts = split(array, '/');
  if (parts.size() < 5 || parts[1] != "HDFEOS") return {};
  std::string text;
  for (int part = 0; part < 10; ++part)
    text += file.read_text("/HDFEOS INFORMATION/StructMetadata." + std::to_string(part));
  std::erase(text, '"');
  std::map<std::string, std::string> entries;
  bool is_in_structure = false;
  bool is_in_field = false;
  for (const auto line : split_lines(text)) {
    const auto sides = split(line, '=');
    const auto key = trim(sides.front());
    const auto value = trim(sides.back());
    if (key == "SwathName" || key == "GridName")
      is_in_structure = value == parts[3] && (key == "GridName") == (parts[2] == "GRIDS");
    if (key == "DataFieldName" || key == "GeoFieldName") is_in_field = value == parts.back();
    if (is_in_structure && (key != "DimList" || is_in_field)) entries.emplace(key, value);
  }
  return entries;
}

/// The items of "(a,b)".
std::vector<std::string> items_of(std::string list) {
  std::erase_if(list, [](char letter) { return letter == '(' || letter == ')'; });
  std::vector<std::string> items;
  for (const auto item : split(list, ',')) items.emplace_back(trim(item));
  return items;
}

/// From DDDMMMSSS.SS.
double unpack_degrees(double packed) {
  return std::trunc(packed / 1e6) + std::trunc(std::fmod(packed, 1e6) / 1e3) / 60 + std::fmod(packed, 1e3) / 3600;
}

}  // namespace

std::vector<std::string> hdf_eos_axis_names(const ArrayFile& file, const std::string& array) {
  const auto entries = structure_of(file, array);
  return entries.contains("DimList") ? items_of(entries.at("DimList")) : std::vector<std::string>{};
}

std::optional<Georeference> hdf_eos_place(const ArrayFile& file, const std::string& array, Index lines, Index samples) {
  auto entries = structure_of(file, array);
  const bool in_degrees = entries["Projection"].ends_with("GCTP_GEO");
  std::vector<double> corners;
  for (const auto& item : items_of(entries["UpperLeftPointMtrs"] + "," + entries["LowerRightMtrs"])) {
    const double number = parse_real(item).value_or(NAN);
    // Beyond this, the grid's extent could overflow.
    if (std::abs(number) < 1e300) corners.push_back(in_degrees ? unpack_degrees(number) : number);
  }
  if (corners.size() != 4) return std::nullopt;
  const auto& origin = entries["GridOrigin"];
  if (origin.ends_with("_UR") || origin.ends_with("_LR")) std::swap(corners[0], corners[2]);
  if (origin.ends_with("_LL") || origin.ends_with("_LR")) std::swap(corners[1], corners[3]);
  Georeference place{{corners[0], (corners[2] - corners[0]) / static_cast<double>(samples), 0, corners[1], 0,
                      (corners[3] - corners[1]) / static_cast<double>(lines)}};

  const auto code = numbers_in(file.attributes(group_of(group_of(array))), {"epsg_code"});
  const double zone = parse_real(entries["ZoneCode"]).value_or(0);
  const bool is_on_wgs84 = entries["SphereCode"].empty() || entries["SphereCode"] == "12";
  if (!code.empty()) {
    place.wkt = wkt_of_epsg(code.front());
  } else if (in_degrees) {
    place.wkt = wkt_of_epsg(4326);
  } else if (entries["Projection"].ends_with("GCTP_UTM") && is_on_wgs84 && zone != 0 && std::abs(zone) <= 60) {
    place.wkt = wkt_of_epsg(zone > 0 ? 32600 + zone : 32700 - zone);
  }
  return place;
}

}  // namespace tessera::io
