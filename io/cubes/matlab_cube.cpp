#include "io/cubes/matlab_cube.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/matrix.hpp"
#include "base/text.hpp"
#include "io/cubes/array_choice.hpp"
#include "io/cubes/band_axis.hpp"
#include "io/cubes/column_major.hpp"
#include "io/cubes/wavelengths.hpp"

namespace tessera::io {
namespace {

bool is_list(const ArrayInfo& array) {
  return array.type && array.shape.size() == 2 && std::ranges::min(array.shape) == 1 && array.size() > 1 &&
         array.size() <= max_bands;
}

/// 0 if the file has no such positive whole number.
Index size_named(const MatlabReader& reader, std::initializer_list<std::string_view> lower_case_names) {
  for (const auto name : lower_case_names) {
    for (const auto& array : reader.arrays()) {
      if (lower_case(array.name) != name || !array.type || array.size() != 1) continue;
      const double value = reader.read_numbers(array).front();
      if (value >= 1 && value < 0x1p31 && value == std::trunc(value)) return static_cast<Index>(value);
    }
  }
  return 0;
}

/// What a file says of its cube, apart from the array.
struct MatlabClues {
  MatlabClues(const MatlabReader& reader, const CubeRequest& request, Index listed_bands)
      : image{size_named(reader, {"nrow", "nrows", "lines", "nlines", "rows", "nl", "nr"}),
              size_named(reader, {"ncol", "ncols", "cols", "columns", "samples", "nsamples", "nc"})},
        asked_axis(band_axis_asked(request.band_axis)) {
    // Files with H and W, such as HySUPP's, were flattened by NumPy.
    pixels_by_rows = image.lines * image.samples == 0;
    if (pixels_by_rows) image = {size_named(reader, {"h", "height"}), size_named(reader, {"w", "width"})};
    pixels_by_rows = pixels_by_rows && image.lines * image.samples > 0;
    image = request.shape.value_or(image);
    if (listed_bands > 0) band_counts.push_back(listed_bands);
    for (const auto& array : reader.arrays()) {
      if (is_list(array) && names_wavelengths(array.name)) band_counts.push_back(std::ranges::max(array.shape));
    }
  }

  [[nodiscard]] std::optional<Index> band_axis_of(const ArrayInfo& array) const {
    if (asked_axis) return asked_axis;
    for (const Index count : band_counts) {
      if (const auto axis = only_axis_of_length(array.shape, count)) return axis;
    }
    for (const Index axis : {2, 0, 1}) {
      const auto found = box_as_cube(array, axis).image;
      if (found.lines == image.lines && found.samples == image.samples) return axis;
    }
    return std::ranges::count(band_counts, array.shape[2]) > 0 ? std::optional<Index>(2) : std::nullopt;
  }

  [[nodiscard]] std::optional<ColumnMajorCube> cube_in(const ArrayInfo& array) const {
    if (array.type && array.shape.size() == 3) return box_as_cube(array, band_axis_of(array).value_or(2));
    return matrix_as_cube(array, image, pixels_by_rows);
  }

  ImageShape image;
  std::optional<Index> asked_axis;
  bool pixels_by_rows = false;
  std::vector<Index> band_counts;
};

void read_matlab_bands(const MatlabReader& reader, CubeFile& file) {
  const Index bands = file.cube.layout.bands;
  const auto& kept = file.sensor_bands = sensor_bands_in(reader, bands);
  BandList list;
  for (const auto& array : reader.arrays()) {
    if (!is_list(array) || !(names_wavelengths(array.name) || names_widths(array.name))) continue;
    auto values = reader.read_numbers(array);
    if (std::ssize(values) != bands && !kept.empty() && kept.back() < std::ssize(values)) values = select(values, kept);
    if (std::ssize(values) != bands) continue;
    (names_widths(array.name) ? list.widths : list.wavelengths) = values;
    if (names_wavelengths(array.name)) list.units = units_in_heading(array.name);
  }
  if (!list.wavelengths.empty()) set_wavelengths(file, list.wavelengths, list.units, list.widths);
}

}  // namespace

bool lists_band_numbers(const ArrayInfo& array) {
  const auto name = lower_case(array.name);
  return array.type && !array.shape.empty() && array.size() == static_cast<double>(std::ranges::max(array.shape)) &&
         (name.find("band") != std::string::npos || name.find("bnd") != std::string::npos);
}

std::vector<Index> sensor_bands_in(const MatlabReader& reader, Index count) {
  for (const auto& array : reader.arrays()) {
    if (!is_list(array) || !lists_band_numbers(array) || array.size() != static_cast<double>(count)) continue;
    std::vector<Index> bands;
    for (const double number : reader.read_numbers(array)) {
      const bool is_next = number >= 1 && number <= max_bands && number == std::trunc(number) &&
                           (bands.empty() || number > static_cast<double>(bands.back() + 1));
      if (is_next) bands.push_back(static_cast<Index>(number) - 1);
    }
    if (std::ssize(bands) == count) return bands;
  }
  return {};
}

CubeFile open_matlab_cube(const CubeRequest& request, Index listed_bands) {
  const MatlabReader reader(request.path);
  const MatlabClues clues(reader, request, listed_bands);
  std::vector<CubeCandidate> candidates;
  for (const auto& array : reader.arrays()) {
    const auto found = clues.cube_in(array);
    if (!found) continue;
    const Index bands = found->layout().bands;
    candidates.push_back({array, bands, std::ranges::count(clues.band_counts, bands) > 0});
  }
  const auto stored = with_prefix(request.path, [&] {
    const auto chosen = choose_cube(reader.arrays(), candidates, request.variable,
                                    "real rows x columns x bands, or bands x pixels with nRow and nCol or --shape");
    auto found = clues.cube_in(candidates[chosen].array).value();
    check_limits(found.layout());
    return found;
  });

  const auto& array = stored.array;
  CubeFile file;
  file.format = "MATLAB";
  file.variable = array.name;
  file.cube.layout = stored.layout();
  file.pixels_by_rows = stored.pixels_by_rows;
  file.interleave = stored.band_axis == 0 ? "bands x pixels" : "pixels x bands";
  if (array.shape.size() == 3) {
    file.interleave =
        std::array{"bands x rows x columns", "rows x bands x columns", "rows x columns x bands"}[stored.band_axis];
    file.band_axis_is_assumed = !clues.band_axis_of(array);
  }
  read_matlab_bands(reader, file);
  if (request.header_only) return file;
  unpack_column_major(
      file.cube, stored,
      [&](Index first, Index count, void* values) { reader.read_slices(array, first, count, values); }, request);
  return file;
}

}  // namespace tessera::io
