#include "io/cubes/array_bands.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "io/cubes/subsets.hpp"
#include "io/cubes/wavelengths.hpp"

namespace tessera::io {
namespace {

/// A number for each band, from an attribute or from an array of its own.
struct PerBand {
  std::vector<double> values{};
  std::string units{};
  std::string axis_name{};
};

using NameTest = bool (*)(const std::string&);

bool names_good_bands(const std::string& name) {
  return std::ranges::count(std::array{"good_wavelengths", "good_bands", "bbl"}, lower_case(leaf_of(name))) > 0;
}

PerBand list_in_array(const ArrayFile& file, const ArrayInfo& list) {
  auto units = text_in(file.attributes(list.name), {"units", "Units", "unit", "Unit"});
  const auto axes = file.storage(list.name).axis_names;
  return {file.read_values(list), units.empty() ? units_in_heading(list.name) : units,
          axes.size() == 1 && !axes[0].empty() ? axes[0] : leaf_of(list.name)};
}

void add_attribute_lists(std::vector<PerBand>& lists, const Attributes& attributes, NameTest is_wanted) {
  for (const auto& [name, attribute] : attributes) {
    auto values = is_wanted(name) ? numbers_in(attributes, {name}) : std::vector<double>{};
    if (values.empty()) continue;
    const auto units = text_in(attributes, {name + "_units", name + "_unit", "wavelength_units", "wavelength units"});
    lists.push_back({std::move(values), units.empty() ? units_in_heading(name) : units});
  }
}

/// Likeliest first: the array's own attributes, lists by their nearness in the file's tree, and its groups' attributes.
std::vector<PerBand> lists_for(const ArrayFile& file, const CubeArray& array, NameTest is_wanted) {
  std::vector<PerBand> lists;
  add_attribute_lists(lists, array.attributes, is_wanted);
  const auto& own = array.info.name;
  auto named = file.arrays;
  std::erase_if(named, [&](const ArrayInfo& list) {
    return !list.type || list.shape.empty() || list.size() > max_bands ||
           list.size() != static_cast<double>(std::ranges::max(list.shape)) || !is_wanted(list.name);
  });
  std::ranges::stable_sort(named, std::greater{}, [&](const ArrayInfo& list) {
    return std::count(own.begin(), std::ranges::mismatch(own, list.name).in1, '/');
  });
  for (const auto& list : named) lists.push_back(list_in_array(file, list));
  for (auto group = own; group != "/";) add_attribute_lists(lists, file.attributes(group = group_of(group)), is_wanted);
  return lists;
}

/// One that lies along the array's own band dimension wins over the others of its length.
PerBand list_along_bands(const ArrayFile& file, const CubeArray& array, NameTest is_wanted) {
  auto lists = lists_for(file, array, is_wanted);
  std::erase_if(lists, [&](const PerBand& list) { return std::ssize(list.values) != array.layout.bands; });
  const auto& axis_name = array.storage.axis_names[*array.axes.band];
  const auto along = axis_name.empty() ? lists.end() : std::ranges::find(lists, axis_name, &PerBand::axis_name);
  return along != lists.end() ? *along : lists.empty() ? PerBand{} : lists.front();
}

/// A coordinate variable such as `band` may hold wavelengths, or only the bands' numbers.
PerBand wavelengths_in_coordinates(const ArrayFile& file, const CubeArray& array) {
  const auto* coordinates = coordinates_of(file, array, *array.axes.band);
  if (coordinates == nullptr) return {};
  auto list = list_in_array(file, *coordinates);
  const auto& values = list.values;
  const bool are_plainly_nanometres = is_wavelength_grid(values) && std::ranges::min(values) >= 300;
  return factor_to_nanometres(list.units) || are_plainly_nanometres ? list : PerBand{};
}

}  // namespace

std::vector<Index> wavelength_counts(const ArrayFile& file, const CubeArray& array) {
  std::vector<Index> counts;
  for (const auto& list : lists_for(file, array, names_wavelengths)) counts.push_back(std::ssize(list.values));
  std::erase(counts, 1);
  return counts;
}

void read_array_bands(const ArrayFile& file, const CubeArray& array, CubeFile& cube) {
  // A result's /wavelength is in file order, and its /cube in order of rank.
  if (!array.axes.band || array.storage.axis_names[*array.axes.band] == "selected_band") return;
  auto centres = list_along_bands(file, array, names_wavelengths);
  if (centres.values.empty()) centres = wavelengths_in_coordinates(file, array);
  auto widths = list_along_bands(file, array, names_widths);
  const double ratio =
      factor_to_nanometres(widths.units).value_or(0) / factor_to_nanometres(centres.units).value_or(-1);
  for (double& width : widths.values) width *= ratio > 0 ? ratio : 1;
  if (!centres.values.empty()) set_wavelengths(cube, centres.values, centres.units, widths.values);

  const auto good = list_along_bands(file, array, names_good_bands).values;
  for (Index band = 0; band < std::ssize(good); ++band) {
    if (good[band] == 0) cube.cube.flagged_bands.push_back(band);
  }
  // NEON gives the wavelengths of its two water-vapour windows.
  const auto group = file.attributes(group_of(array.info.name));
  for (const char* name : {"Band_Window_1_Nanometers", "Band_Window_2_Nanometers"}) {
    if (const auto range = numbers_in(group, {name}); range.size() == 2)
      flag_wavelengths(cube.cube, range[0], range[1]);
  }
}

}  // namespace tessera::io
