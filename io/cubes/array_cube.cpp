#include "io/cubes/array_cube.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/cubes/array_bands.hpp"
#include "io/cubes/array_choice.hpp"
#include "io/cubes/array_lines.hpp"
#include "io/cubes/array_places.hpp"
#include "io/cubes/array_values.hpp"
#include "io/cubes/prisma.hpp"

namespace tessera::io {
namespace {

using NumberedArrays = std::map<Index, ArrayInfo>;

/// Sets of images such as GDAL's Band1, Band2, ... or SeaDAS's Rrs_412, Rrs_443, ..., by the start of their names.
std::map<std::string, NumberedArrays> numbered_sets(const ArrayFile& file) {
  std::map<std::string, NumberedArrays> sets;
  for (const auto& array : file.arrays) {
    const auto digits = array.name.find_last_not_of("0123456789") + 1;
    const auto number = parse_integer(array.name.substr(digits));
    if (!array.type || array.shape.size() != 2 || !number) continue;
    sets[array.name.substr(0, array.name[digits - 1] == '_' ? digits - 1 : digits)].emplace(*number, array);
  }
  std::erase_if(sets, [](const auto& set) { return set.second.size() < 3; });
  return sets;
}

CubeFile open_numbered(const ArrayFile& file, const std::string& name, const NumberedArrays& arrays) {
  std::vector<CubeFile> parts;
  std::vector<BandOfPart> bands;
  std::vector<double> wavelengths;
  std::vector<double> widths;
  std::string units;
  for (const auto& [number, array] : arrays) {
    const auto band = as_single_band(file, array).value();
    bands.push_back({parts.size(), 0});
    parts.push_back(open_array(file, band));
    const auto centre = numbers_in(band.attributes, {"wavelength", "radiation_wavelength", "wave_nm"});
    const auto width = numbers_in(band.attributes, {"fwhm", "FWHM", "bandwidth"});
    // From 300 on, the number in a name is no count.
    if (!centre.empty() || arrays.begin()->first >= 300)
      wavelengths.push_back(centre.empty() ? static_cast<double>(number) : centre.front());
    if (!width.empty()) widths.push_back(width.front());
    units = centre.empty() ? "nm" : text_in(band.attributes, {"wavelength_units", "wavelength_unit"});
  }
  auto cube = with_prefix(file.path, [&] { return join_bands(parts, bands); });
  cube.variable = name;
  cube.interleave = "an array for each band";
  if (!wavelengths.empty()) set_wavelengths(cube, wavelengths, units, widths);
  read_array_place(file, as_single_band(file, arrays.begin()->second).value(), cube);
  return cube;
}

}  // namespace

CubeFile open_array(const ArrayFile& file, const CubeArray& array) {
  CubeFile cube;
  cube.format = file.format;
  cube.variable = array.info.name;
  const auto& axes = array.axes;
  cube.interleave = axes.band.value_or(-1) < std::min(axes.line, axes.sample) ? "bsq"
                    : axes.band > std::max(axes.line, axes.sample)            ? "bip"
                                                                              : "bil";
  cube.band_axis_is_assumed = axes.is_assumed;
  cube.cube.layout = array.layout;
  with_prefix(file.path, [&] { check_limits(array.layout); });
  read_array_bands(file, array, cube);
  with_prefix(file.path, [&] { read_array_values(file, array, cube); });
  attach_array(file, array, cube);
  return cube;
}

CubeFile open_array_cube(const ArrayFile& file, const CubeRequest& request, Index listed_bands) {
  if (auto prisma = open_prisma(file, request.variable)) return *prisma;
  std::vector<CubeArray> arrays;
  std::vector<CubeCandidate> candidates;
  for (const auto& array : file.arrays) {
    const auto cube = as_cube(file, array, request, listed_bands);
    if (!cube) continue;
    const Index bands = arrays.emplace_back(*cube).layout.bands;
    candidates.push_back(
        {array, bands, bands == listed_bands || std::ranges::count(wavelength_counts(file, *cube), bands) > 0});
  }
  const auto sets = numbered_sets(file);
  for (const auto& [name, set] : sets) {
    auto array = set.begin()->second;
    array.name = name;
    array.shape.insert(array.shape.begin(), std::ssize(set));
    if (file.find(name) == nullptr) candidates.push_back({array, std::ssize(set), false});
  }
  const auto chosen = with_prefix(file.path, [&] {
    return choose_cube(file.arrays, candidates, request.variable, "real, with three axes, or a matrix with --shape");
  });
  if (const auto& name = candidates[chosen].array.name; chosen >= arrays.size())
    return open_numbered(file, name, sets.at(name));
  auto cube = open_array(file, arrays[chosen]);
  read_array_place(file, arrays[chosen], cube);
  return cube;
}

}  // namespace tessera::io
