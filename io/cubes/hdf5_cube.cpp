#include "io/cubes/hdf5_cube.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/matrix.hpp"
#include "base/text.hpp"
#include "io/cubes/hdf5_places.hpp"
#include "io/cubes/subsets.hpp"
#include "io/result/format_version.hpp"

namespace tessera::io {
namespace {

constexpr std::array axis_words = {"first", "middle", "last"};

std::vector<ArrayInfo> wavelength_lists(const Hdf5Reader& reader) {
  auto lists = reader.datasets();
  std::erase_if(lists, [](const ArrayInfo& array) {
    return !array.type || array.shape.size() != 1 || !names_wavelengths(array.name);
  });
  return lists;
}

Index band_axis_of(const Hdf5Reader& reader, const ArrayInfo& array, const std::string& asked) {
  if (asked != "auto") return std::ranges::find(axis_words, asked) - axis_words.begin();
  const auto names = reader.axis_names(array.name);
  for (Index axis = 0; axis < 3; ++axis) {
    if (lower_case(names[axis]).find("band") != std::string::npos || names_wavelengths(names[axis])) return axis;
  }
  if (lower_case(names[1]) == "y" && lower_case(names[2]) == "x") return 0;
  for (const auto& list : wavelength_lists(reader)) {
    if (std::ranges::count(array.shape, list.shape[0]) == 1) {
      return std::ranges::find(array.shape, list.shape[0]) - array.shape.begin();
    }
  }
  return 2;
}

std::optional<double> first_attribute(const Hdf5Reader& reader, const std::string& dataset,
                                      std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const auto values = reader.number_attribute(dataset, name); !values.empty()) return values.front();
  }
  return std::nullopt;
}

void read_metadata(const Hdf5Reader& reader, CubeFile& file) {
  auto& cube = file.cube;
  const auto& name = file.variable;
  // NEON's Scale_Factor divides; CF's scale_factor multiplies.
  cube.scale = first_attribute(reader, name, {"Scale_Factor", "reflectance_scale_factor"})
                   .value_or(1 / first_attribute(reader, name, {"scale_factor"}).value_or(1));
  if (first_attribute(reader, name, {"add_offset"}).value_or(0) != 0) {
    file.warnings.emplace_back("the dataset's add_offset is not applied");
  }
  cube.no_data =
      first_attribute(reader, name, {"Data_Ignore_Value", "data_ignore_value", "_FillValue", "missing_value"})
          .value_or(cube.no_data);
  for (const auto& list : wavelength_lists(reader)) {
    // A result's /wavelength is in file order, and its /cube in order of rank.
    if (list.shape[0] != cube.layout.bands || name == "/cube") continue;
    auto units = reader.text_attribute(list.name, "units");
    if (units.empty()) units = reader.text_attribute(list.name, "Units");
    set_wavelengths(file, reader.read_numbers(list.name), units.empty() ? "" : units.front());
    return;
  }
}

/// EMIT lists its good bands, and NEON the wavelengths of its two water-vapour windows.
void flag_bad_bands(const Hdf5Reader& reader, CubeFile& file) {
  for (const auto& array : reader.datasets()) {
    if (!array.name.ends_with("/good_wavelengths") || !array.type || array.shape != std::vector{file.cube.layout.bands})
      continue;
    const auto good = reader.read_numbers(array.name);
    file.cube.flagged_bands = first_indices(std::ssize(good));
    std::erase_if(file.cube.flagged_bands, [&](Index band) { return good[band] != 0; });
  }
  for (const char* name : {"Band_Window_1_Nanometers", "Band_Window_2_Nanometers"}) {
    const auto range = reader.number_attribute(file.variable.substr(0, file.variable.rfind('/') + 1), name);
    if (range.size() == 2) flag_wavelengths(file.cube, range[0], range[1]);
  }
}

ReadLines line_reader(std::shared_ptr<const Hdf5Reader> reader, const ArrayInfo& array, const CubeLayout& layout,
                      Index band_axis) {
  return [reader = std::move(reader), array, layout, band_axis](LineRange lines, std::byte* samples) {
    const Index line_axis = band_axis == 0 ? 1 : 0;
    std::vector<Index> first(3);
    auto extent = array.shape;
    first[line_axis] = lines.first;
    extent[line_axis] = lines.count;
    if (band_axis != 0) return reader->read_box(array.name, first, extent, layout.type, samples);

    // One at a time, so that all the readers together hold a single extra copy.
    static std::mutex reordering;
    const std::scoped_lock lock(reordering);
    std::vector<std::byte> by_band(lines.count * layout.line_bytes());
    reader->read_box(array.name, first, extent, layout.type, by_band.data());
    const Index row_bytes = layout.samples * sample_bytes(layout.type);
    for (Index band = 0; band < layout.bands; ++band) {
      for (Index line = 0; line < lines.count; ++line) {
        std::copy_n(by_band.begin() + (band * lines.count + line) * row_bytes, row_bytes,
                    samples + line * layout.line_bytes() + band * row_bytes);
      }
    }
  };
}

}  // namespace

CubeFile open_hdf5_cube(const CubeRequest& request) {
  const auto reader = std::make_shared<const Hdf5Reader>(request.path);
  refuse_newer_format(*reader, request.path);
  auto candidates = reader->datasets();
  std::erase_if(candidates, [](const ArrayInfo& array) { return !array.type || array.shape.size() != 3; });
  // The missions' files hold quality layers too.
  const auto is_spectral = [](const ArrayInfo& array) {
    return array.name.ends_with("/Reflectance_Data") || array.name == "/reflectance" || array.name == "/radiance";
  };
  if (request.variable.empty() && std::ranges::any_of(candidates, is_spectral))
    std::erase_if(candidates, std::not_fn(is_spectral));
  const auto array = with_prefix(request.path, [&] {
    return choose_array(reader->datasets(), candidates, request.variable, "the cube (real, with three axes)",
                        "choose one with --variable");
  });

  const Index band_axis = band_axis_of(*reader, array, request.band_axis);
  auto image_axes = first_indices(3);
  std::erase(image_axes, band_axis);
  CubeFile file;
  file.format = "HDF5";
  file.variable = array.name;
  file.interleave = std::array{"bsq", "bil", "bip"}[band_axis];
  auto& cube = file.cube;
  cube.layout = {array.shape[image_axes[0]], array.shape[image_axes[1]], array.shape[band_axis], *array.type,
                 band_axis == 2};
  with_prefix(request.path, [&] { check_limits(cube.layout); });
  read_metadata(*reader, file);
  flag_bad_bands(*reader, file);
  read_place(reader, file);
  if (const auto chunk = reader->chunk_shape(array.name); !chunk.empty()) cube.lines_per_read = chunk[image_axes[0]];
  cube.read = line_reader(reader, array, cube.layout, band_axis);
  return file;
}

}  // namespace tessera::io
