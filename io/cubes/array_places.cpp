#include "io/cubes/array_places.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/image.hpp"
#include "base/text.hpp"
#include "io/cubes/hdf_eos.hpp"
#include "io/cubes/map_info.hpp"
#include "io/cubes/wavelengths.hpp"
#include "io/rasters/raster.hpp"

namespace tessera::io {
namespace {

/// The centres of an image's pixels along one axis.
struct MapAxis {
  double first;
  double step;
  double count;
  double tolerance;
  bool is_even;
  bool is_in_degrees;

  /// Whether a transform's corner and step give the same centres.
  [[nodiscard]] bool agrees_with(double corner, double other_step) const {
    const double error = corner + other_step / 2 - first;
    return std::max(std::abs(error), std::abs(error + (other_step - step) * (count - 1))) <= tolerance;
  }
};

/// Nothing if the axis has no coordinates, or they only count pixels.
std::optional<MapAxis> map_axis(const ArrayFile& file, const CubeArray& array, Index axis, bool is_projected) {
  const auto* coordinates = coordinates_of(file, array, axis);
  if (coordinates == nullptr || coordinates->size() < 2 || coordinates->size() > max_image_pixels) return std::nullopt;
  const auto attributes = file.attributes(coordinates->name);
  const auto units = text_in(attributes, {"units"});
  const auto name = lower_case(leaf_of(coordinates->name));
  auto values = file.read_values(*coordinates);
  for (double& value : values) value *= units == "km" && is_projected ? 1000 : 1;
  const auto count = static_cast<double>(values.size());
  const double step = (values.back() - values.front()) / (count - 1);
  const bool in_degrees = units.starts_with("degree") || name.starts_with("lat") || name.starts_with("lon");
  const bool is_declared = in_degrees || text_in(attributes, {"standard_name"}).starts_with("projection_");
  const bool has_map_name = name == "x" || name == "y" || name.starts_with("east") || name.starts_with("north");
  const bool counts_pixels = std::abs(step) == 1 && std::ranges::min(values) >= 0 && std::ranges::min(values) <= 1;
  if (!std::isfinite(step) || step == 0 || units.starts_with("pixel") ||
      (!is_declared && (counts_pixels || !(has_map_name || is_projected || attributes.contains("axis")))))
    return std::nullopt;
  const double rounding = coordinates->type == SampleType::float32 ? 0x1p-23 : 0;
  const double tolerance =
      std::abs(step) / 100 + rounding * std::max(std::abs(values.front()), std::abs(values.back()));
  bool is_even = true;
  for (std::size_t i = 0; i < values.size(); ++i)
    is_even = is_even && std::abs(values[0] + step * static_cast<double>(i) - values[i]) <= tolerance;
  return MapAxis{values[0], step, count, tolerance, is_even, in_degrees};
}

/// A transform that agrees with the coordinates is the more exact. GDAL stores netCDF from the bottom up, and gives
/// the transform of the image turned over.
std::pair<double, double> corner_and_step(const MapAxis& axis, double corner, double step) {
  if (axis.agrees_with(corner, step)) return {corner, step};
  if (axis.agrees_with(corner + axis.count * step, -step)) return {corner + axis.count * step, -step};
  return {axis.first - axis.step / 2, axis.step};
}

/// Empty if there is none.
Attributes grid_mapping_of(const ArrayFile& file, const CubeArray& array) {
  // The longer form is "crs: x y".
  const auto named = text_in(array.attributes, {"grid_mapping"});
  for (const std::string& name :
       std::array<std::string, 4>{named.substr(0, named.find(':')), "spatial_ref", "crs", "transverse_mercator"}) {
    if (const auto* mapping = file.find_from(array.info.name, name)) return file.attributes(mapping->name);
  }
  return {};
}

std::string projection_in(const ArrayFile& file, const CubeArray& array, const Attributes& mapping) {
  auto wkt = text_in(mapping, {"crs_wkt", "spatial_ref", "esri_pe_string"});
  if (mapping.empty()) wkt = text_in(file.attributes("/"), {"crs_wkt", "spatial_ref"});
  if (!wkt.empty()) return wkt;
  if (const auto code = numbers_in(mapping, {"epsg_code", "epsg"}); !code.empty()) return wkt_of_epsg(code.front());
  auto name = text_in(mapping, {"epsg_code", "proj4", "proj4text", "proj4_params"});
  if (name.empty()) name = text_in(array.attributes, {"crs"});
  if (!name.empty()) wkt = projection_by_gdal(ProjectionSource::name, name);
  if (!wkt.empty() || !mapping.contains("grid_mapping_name")) return wkt;
  // The false origin is in the coordinates' unit, and kilometres become metres here.
  const auto* x = coordinates_of(file, array, array.axes.sample);
  const double metres = x != nullptr && text_in(file.attributes(x->name), {"units"}) == "km" ? 1000 : 1;
  std::string lines;
  for (const auto& [key, attribute] : mapping) {
    if (key.starts_with('_') || key == "GeoTransform") continue;
    auto numbers = attribute.numbers;
    for (double& number : numbers) number *= key.starts_with("false_") ? metres : 1;
    if (!numbers.empty()) lines += fmt::format("{}:{}\n", key, fmt::join(numbers, " "));
    if (!attribute.texts.empty()) lines += fmt::format("{}={}\n", key, attribute.texts.front());
  }
  return projection_by_gdal(ProjectionSource::cf_mapping, lines);
}

void read_cf_place(const ArrayFile& file, const CubeArray& array, CubeFile& cube) {
  const auto mapping = grid_mapping_of(file, array);
  const auto wkt = projection_in(file, array, mapping);
  cube.place = georeference_in(mapping);
  const bool is_projected = wkt.starts_with("PROJ");
  const auto x = map_axis(file, array, array.axes.sample, is_projected);
  const auto y = map_axis(file, array, array.axes.line, is_projected);
  if (cube.place) cube.place->wkt = wkt;
  // Coordinates cannot describe a rotated grid.
  if (!x || !y || (cube.place && cube.place->is_rotated())) return;
  if (!x->is_even || !y->is_even) {
    cube.place.reset();
    cube.warnings.emplace_back("the cube's coordinates are not evenly spaced, so it has no place on a map");
    return;
  }
  const auto stated = cube.place ? cube.place->transform : std::array<double, 6>{HUGE_VAL, 0, 0, HUGE_VAL, 0, 0};
  const auto [left, across] = corner_and_step(*x, stated[0], stated[1]);
  const auto [top, down] = corner_and_step(*y, stated[3], stated[5]);
  cube.place = {{left, across, 0, top, 0, down},
                wkt.empty() && x->is_in_degrees && y->is_in_degrees ? wkt_of_epsg(4326) : wkt};
}

/// `names` are the arrays of lines and of samples, which count from 1 and mark a filled-in cell by their sign.
std::optional<MapLookup> lookup_in(const ArrayFile& file, const std::array<std::string, 2>& names,
                                   const Georeference& grid) {
  const auto* lines = file.find(names[0]);
  const auto* samples = file.find(names[1]);
  if (lines == nullptr || samples == nullptr || lines->shape != samples->shape || lines->shape.size() != 2 ||
      lines->size() > max_image_pixels)
    return std::nullopt;
  return MapLookup{grid, lines->shape[0], lines->shape[1],
                   [read = file.read_box, names, shape = lines->shape](bool of_lines) {
                     std::vector<float> positions(shape[0] * shape[1]);
                     read(names[of_lines ? 0 : 1], {0, 0}, shape, SampleType::float32, positions.data());
                     for (float& position : positions)
                       position = position == 0 || position == -9999 ? NAN : std::abs(position) - 1;
                     return positions;
                   }};
}

/// The transform in EMIT's files, and in those of AVIRIS's radiance, is that of a table's grid, and would misplace the
/// swath.
void read_lookup(const ArrayFile& file, const CubeArray& array, CubeFile& cube) {
  if (cube.place && coordinates_of(file, array, array.axes.sample) != nullptr) return;
  if (const auto grid = georeference_in(grid_mapping_of(file, array))) {
    cube.lookup = lookup_in(file, {"/geolocation_lookup_table/line", "/geolocation_lookup_table/sample"}, *grid);
    // A grid mapping that the cube does not name may be another array's.
    const bool is_named = array.attributes.contains("grid_mapping") || array.attributes.contains("coordinates");
    if (cube.lookup || !is_named) cube.place.reset();
    return;
  }
  const auto grid = cube.place ? std::nullopt : georeference_in(file.attributes("/"));
  if (!grid) return;
  cube.lookup = lookup_in(file, {"/location/glt_y", "/location/glt_x"}, *grid);
  if (cube.lookup) return;
  cube.warnings.emplace_back(
      "the cube is a swath and its file has no /location/glt_x and glt_y, so it has no place on a map");
}

}  // namespace

std::optional<Georeference> georeference_in(const Attributes& attributes) {
  const auto numbers = numbers_in(attributes, {"GeoTransform", "geotransform"});
  Georeference place{.wkt = text_in(attributes, {"crs_wkt", "spatial_ref"})};
  if (numbers.size() != place.transform.size() ||
      !std::ranges::all_of(numbers, [](double value) { return std::isfinite(value); }))
    return std::nullopt;
  std::ranges::copy(numbers, place.transform.begin());
  return place;
}

void read_array_place(const ArrayFile& file, const CubeArray& array, CubeFile& cube) {
  if (array.axes.line == array.axes.sample) return;
  const auto& name = array.info.name;
  read_cf_place(file, array, cube);
  if (!cube.place) cube.place = hdf_eos_place(file, name, array.layout.lines, array.layout.samples);
  const std::string neon = Path(group_of(name)) / "Metadata/Coordinate_System/";
  if (const auto map_info = file.read_text(neon + "Map_Info"); !map_info.empty())
    set_map_info(cube, map_info, file.read_text(neon + "Coordinate_System_String"));
  if (const auto map_info = text_in(array.attributes, {"map info", "map_info"}); !cube.place && !map_info.empty())
    set_map_info(cube, map_info, text_in(array.attributes, {"coordinate system string", "coordinate_system_string"}));
  if (!cube.place) cube.place = georeference_in(array.attributes);
  read_lookup(file, array, cube);
}

}  // namespace tessera::io
