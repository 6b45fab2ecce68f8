#include "io/cubes/hdf5_places.hpp"

#include <algorithm>
#include <cmath>

#include "base/image.hpp"
#include "base/text.hpp"

namespace tessera::io {
namespace {

const ArrayInfo* dataset_named(const Hdf5Reader& reader, const std::string& name) {
  const auto found = std::ranges::find(reader.datasets(), name, &ArrayInfo::name);
  return found == reader.datasets().end() ? nullptr : &*found;
}

std::string text_in(const Hdf5Reader& reader, const std::string& name) {
  const auto* array = dataset_named(reader, name);
  const auto texts = array == nullptr || array->size() != 1 ? std::vector<std::string>{} : reader.read_texts(name);
  return texts.empty() ? "" : texts.front();
}

void read_lookup(const std::shared_ptr<const Hdf5Reader>& reader, CubeFile& file) {
  const auto* lines = dataset_named(*reader, "/location/glt_y");
  const auto* samples = dataset_named(*reader, "/location/glt_x");
  const auto grid = georeference_of(*reader, "/");
  if (!grid) return;
  // The transform is that of the table's grid, and would misplace the swath.
  if (lines == nullptr || samples == nullptr || lines->shape != samples->shape || lines->shape.size() != 2 ||
      lines->size() > max_image_pixels) {
    file.warnings.emplace_back(
        "the cube is a swath and its file has no /location/glt_x and glt_y, so it has no place on a map");
    return;
  }
  file.lookup = {*grid, lines->shape[0], lines->shape[1], [reader, shape = lines->shape](bool of_lines) {
                   std::vector<float> positions(shape[0] * shape[1]);
                   reader->read_box(of_lines ? "/location/glt_y" : "/location/glt_x", {0, 0}, shape,
                                    SampleType::float32, positions.data());
                   // EMIT counts from 1, and marks a filled-in cell by its sign.
                   for (float& position : positions)
                     position = position == 0 || position == -9999 ? NAN : std::abs(position) - 1;
                   return positions;
                 }};
}

}  // namespace

std::optional<Georeference> georeference_of(const Hdf5Reader& reader, const std::string& object) {
  auto numbers = reader.number_attribute(object, "geotransform");
  for (const auto& text : reader.text_attribute(object, "GeoTransform")) {
    for (const auto word : split(trim(text), ' ')) numbers.push_back(parse_real(word).value_or(NAN));
  }
  Georeference place;
  if (numbers.size() != place.transform.size() ||
      !std::ranges::all_of(numbers, [](double value) { return std::isfinite(value); }))
    return std::nullopt;
  std::ranges::copy(numbers, place.transform.begin());
  for (const char* name : {"spatial_ref", "crs_wkt"}) {
    for (const auto& wkt : reader.text_attribute(object, name)) place.wkt = wkt;
  }
  return place;
}

void read_place(const std::shared_ptr<const Hdf5Reader>& reader, CubeFile& file) {
  const auto group = file.variable.substr(0, file.variable.rfind('/') + 1);
  for (const auto& mapping : reader->text_attribute(file.variable, "grid_mapping")) {
    if (dataset_named(*reader, group + mapping) != nullptr) file.place = georeference_of(*reader, group + mapping);
  }
  const auto* axis = dataset_named(*reader, group + "y");
  if (file.place && axis != nullptr && axis->shape == std::vector{file.cube.layout.lines} &&
      file.place->transform[5] < 0) {
    // GDAL stores netCDF from the bottom up, and gives the transform of the image turned over.
    const auto y = reader->read_numbers(group + "y");
    if (y.size() > 1 && y.front() < y.back() && !file.place->is_rotated()) {
      file.place = file.place->from(0, static_cast<double>(file.cube.layout.lines));
      file.place->transform[5] *= -1;
    }
  }
  const auto neon = group + "Metadata/Coordinate_System/";
  if (const auto map_info = text_in(*reader, neon + "Map_Info"); !map_info.empty())
    set_map_info(file, map_info, text_in(*reader, neon + "Coordinate_System_String"));
  if (!file.place) read_lookup(reader, file);
}

}  // namespace tessera::io
