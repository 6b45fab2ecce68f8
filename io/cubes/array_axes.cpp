#include "io/cubes/array_axes.hpp"

#include <algorithm>

#include "base/matrix.hpp"
#include "base/text.hpp"
#include "io/cubes/array_bands.hpp"
#include "io/cubes/band_axis.hpp"
#include "io/cubes/hdf_eos.hpp"
#include "io/cubes/wavelengths.hpp"

namespace tessera::io {
namespace {

enum class AxisRole { unknown, line, sample, band };

AxisRole role_by_name(const std::string& name) {
  if (lower_case(name).find("band") != std::string::npos || names_wavelengths(name)) return AxisRole::band;
  const auto words = words_in_name(name);
  const auto has = [&](std::initializer_list<std::string_view> choices) {
    return std::ranges::find_first_of(words, choices) != words.end();
  };
  if (has({"channel", "channels", "spectral", "frequency"})) return AxisRole::band;
  // Samples come first, for "pixels_per_line".
  if (has({"x", "xdim", "nx", "lon", "longitude", "east", "easting", "col", "cols", "column", "columns", "sample",
           "samples", "crosstrack", "across", "width"}) ||
      (has({"pixels"}) && has({"line"})))
    return AxisRole::sample;
  if (has({"y", "ydim", "ny", "lat", "latitude", "north", "northing", "row", "rows", "line", "lines", "downtrack",
           "along", "height", "scan", "scans", "scanline"}))
    return AxisRole::line;
  return AxisRole::unknown;
}

/// What CF says of a coordinate variable outweighs the dimension's name.
AxisRole role_of(const ArrayFile& file, const CubeArray& array, Index axis) {
  if (const auto* coordinates = coordinates_of(file, array, axis)) {
    const auto attributes = file.attributes(coordinates->name);
    const auto label = lower_case(text_in(attributes, {"axis"}));
    const auto standard = text_in(attributes, {"standard_name"});
    const auto units = text_in(attributes, {"units"});
    if (label == "x" || standard == "projection_x_coordinate" || standard == "longitude" || units == "degrees_east")
      return AxisRole::sample;
    if (label == "y" || standard == "projection_y_coordinate" || standard == "latitude" || units == "degrees_north")
      return AxisRole::line;
    if (names_wavelengths(standard) || names_wavelengths(units)) return AxisRole::band;
  }
  return role_by_name(array.storage.axis_names[axis]);
}

/// The axes that remain when those of length 1 are left out, from the first, until there are `count`.
std::vector<Index> real_axes(const ArrayInfo& array, Index count) {
  auto axes = first_indices(std::ssize(array.shape));
  while (std::ssize(axes) > count) {
    const auto unit = std::ranges::find(axes, 1, [&](Index axis) { return array.shape[axis]; });
    if (unit == axes.end()) break;
    axes.erase(unit);
  }
  return axes;
}

CubeArray described(const ArrayFile& file, const ArrayInfo& array) {
  CubeArray cube{array, file.attributes(array.name), file.storage(array.name)};
  auto& names = cube.storage.axis_names;
  if (std::ranges::all_of(names, &std::string::empty)) names = hdf_eos_axis_names(file, array.name);
  if (names.size() != array.shape.size()) names.assign(array.shape.size(), "");
  return cube;
}

void set_layout(CubeArray& cube) {
  const auto& shape = cube.info.shape;
  const auto& axes = cube.axes;
  cube.layout = {shape[axes.line], shape[axes.sample], axes.band ? shape[*axes.band] : 1, cube.info.type.value(),
                 axes.band && *axes.band > axes.sample};
}

/// An image that is stored by columns is turned, so that its lines run along x.
void set_image_axes(const ArrayFile& file, CubeArray& cube, const std::vector<Index>& axes) {
  const bool is_turned =
      role_of(file, cube, axes[0]) == AxisRole::sample && role_of(file, cube, axes[1]) == AxisRole::line;
  cube.axes.line = axes[is_turned ? 1 : 0];
  cube.axes.sample = axes[is_turned ? 0 : 1];
  set_layout(cube);
}

/// Its position among `axes`.
std::optional<Index> labelled_band_axis(const ArrayFile& file, const CubeArray& cube, const std::vector<Index>& axes,
                                        Index listed_bands) {
  std::vector<AxisRole> roles;
  for (const Index axis : axes) roles.push_back(role_of(file, cube, axis));
  for (const auto role : {AxisRole::band, AxisRole::unknown}) {
    if (std::ranges::count(roles, role) == 1) return std::ranges::find(roles, role) - roles.begin();
  }
  const auto shape = select(cube.info.shape, axes);
  auto lengths = wavelength_counts(file, cube);
  lengths.insert(lengths.begin(), listed_bands);
  for (const Index length : lengths) {
    if (const auto axis = only_axis_of_length(shape, length)) return axis;
  }
  return std::ranges::count(lengths, shape[2]) > 0 ? std::optional<Index>(2) : std::nullopt;
}

}  // namespace

const ArrayInfo* coordinates_of(const ArrayFile& file, const CubeArray& array, Index axis) {
  const auto* found = file.find_from(array.info.name, array.storage.axis_names[axis]);
  return found != nullptr && found->type && found->shape == std::vector{array.info.shape[axis]} ? found : nullptr;
}

std::optional<CubeArray> as_cube(const ArrayFile& file, const ArrayInfo& array, const CubeRequest& request,
                                 Index listed_bands) {
  auto axes = real_axes(array, 3);
  if (!array.type) return std::nullopt;
  if (axes.size() == 2 && request.shape) {
    const auto [lines, samples] = *request.shape;
    const Index pixel_axis = array.shape[0] == lines * samples ? 0 : 1;
    if (array.shape[pixel_axis] != lines * samples) return std::nullopt;
    auto matrix = with_axes(file, array, {pixel_axis, pixel_axis, 1 - pixel_axis});
    matrix.layout.lines = lines;
    matrix.layout.samples = samples;
    return matrix;
  }
  if (axes.size() != 3) return std::nullopt;
  auto cube = described(file, array);
  auto position = band_axis_asked(request.band_axis);
  if (!position) position = labelled_band_axis(file, cube, axes, listed_bands);
  cube.axes.is_assumed = !position;
  cube.axes.band = axes[position.value_or(2)];
  axes.erase(axes.begin() + position.value_or(2));
  set_image_axes(file, cube, axes);
  return cube;
}

std::optional<CubeArray> as_single_band(const ArrayFile& file, const ArrayInfo& array) {
  const auto axes = real_axes(array, 2);
  if (!array.type || axes.size() != 2) return std::nullopt;
  auto band = described(file, array);
  set_image_axes(file, band, axes);
  return band;
}

CubeArray with_axes(const ArrayFile& file, const ArrayInfo& array, const CubeAxes& axes) {
  auto cube = described(file, array);
  cube.axes = axes;
  set_layout(cube);
  return cube;
}

}  // namespace tessera::io
