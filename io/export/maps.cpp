#include "io/export/maps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/module.hpp"
#include "io/cubes/array_places.hpp"
#include "io/cubes/envi_writer.hpp"
#include "io/cubes/map_info.hpp"
#include "io/hdf5/library.hpp"
#include "io/rasters/mosaic.hpp"

namespace tessera::io {
namespace {

std::optional<Georeference> grid_mapping(const Hdf5Reader& reader, const std::string& object) {
  Attributes attributes;
  for (const char* name : {"GeoTransform", "crs_wkt"}) attributes[name].texts = reader.text_attribute(object, name);
  return georeference_in(attributes);
}

}  // namespace

std::optional<Georeference> georeference_of(const StoredResult& result) {
  if (result.has("lookup/crs")) return grid_mapping(result.file(), "/lookup/crs");
  return result.has("crs") ? grid_mapping(result.file(), "/crs") : std::nullopt;
}

MapStack stored_maps(const StoredResult& result, const std::string& dataset) {
  const auto shape = result.shape(dataset);
  if (shape.size() != 2 && shape.size() != 3)
    result.refuse_as_damaged("/" + dataset + " should have two or three axes");
  MapStack maps;
  maps.lines = shape[shape.size() - 2];
  maps.samples = shape.back();
  maps.names.assign(shape.size() == 3 ? shape.front() : 1, dataset);
  if (result.has("crs")) maps.place = grid_mapping(result.file(), "/crs");
  maps.read = [&result, name = "/" + dataset, shape](Index plane, LineRange lines, float* values) {
    std::vector<Index> first = {plane, lines.first, 0};
    std::vector<Index> extent = {1, lines.count, shape.back()};
    for (auto* box : {&first, &extent}) box->erase(box->begin(), box->end() - std::ssize(shape));
    result.file().read_box(name, first, extent, SampleType::float32, values);
  };
  return maps;
}

std::vector<float> read_plane(const MapStack& maps, Index plane) {
  std::vector<float> values(maps.lines * maps.samples);
  maps.read(plane, {0, maps.lines}, values.data());
  return values;
}

ValueRange display_range(const MapStack& maps, std::optional<std::pair<double, double>> stated) {
  const Index planes = std::ssize(maps.names);
  const Index count = stated ? 0 : std::min<Index>(planes, 17);
  std::vector<float> sample;
  for (Index i = 0; i < count; ++i) {
    const auto values = read_plane(maps, i * (planes - 1) / std::max<Index>(1, count - 1));
    for (Index pixel = i; pixel < std::ssize(values); pixel += count) sample.push_back(values[pixel]);
  }
  return display_range(sample, stated);
}

MapStack orthorectified(const StoredResult& result, MapStack maps) {
  if (!result.has("lookup/line")) return maps;
  auto placed = maps;
  const auto lines = result.floats("lookup/line", {any_extent, any_extent});
  const auto shape = result.shape("lookup/line");
  const auto samples = result.floats("lookup/sample", shape);
  std::vector<Index> pixels(lines.size(), -1);
  for (std::size_t cell = 0; cell < pixels.size(); ++cell) {
    if (lines[cell] >= 0 && lines[cell] < static_cast<float>(maps.lines) && samples[cell] >= 0 &&
        samples[cell] < static_cast<float>(maps.samples)) {
      pixels[cell] = static_cast<Index>(lines[cell]) * maps.samples + static_cast<Index>(samples[cell]);
    }
  }
  placed.lines = shape[0];
  placed.samples = shape[1];
  placed.place = georeference_of(result);
  const auto held = std::make_shared<std::pair<Index, std::vector<float>>>(-1, std::vector<float>{});
  placed.read = [maps = std::move(maps), pixels = std::move(pixels), width = shape[1], held](
                    Index plane, LineRange rows, float* values) {
    if (held->first != plane) *held = {plane, read_plane(maps, plane)};
    std::ranges::transform(std::span(pixels).subspan(rows.first * width, rows.count * width), values,
                           [&](Index pixel) { return pixel < 0 ? NAN : held->second[pixel]; });
  };
  return placed;
}

MapStack one_plane(MapStack maps, Index plane) {
  maps.names = {maps.names.at(plane)};
  if (!maps.wavelengths_nm.empty()) maps.wavelengths_nm = {maps.wavelengths_nm[plane]};
  maps.read = [read = maps.read, plane](Index /*only*/, LineRange lines, float* values) { read(plane, lines, values); };
  return maps;
}

std::string envi_item(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char byte) { return byte < ' ' || byte == ',' || byte == '{' || byte == '}'; }, ' ');
  return name;
}

void write_envi_maps(const Path& header, const Path& data, const MapStack& maps) {
  const CubeLayout layout{maps.lines, maps.samples, std::ssize(maps.names)};
  auto names = maps.names;
  std::ranges::transform(names, names.begin(), envi_item);
  auto text = envi_header_text({layout, "bsq", 1, maps.wavelengths_nm, "Exported by tessera"});
  text += fmt::format("data ignore value = nan\nband names = {{\n {}}}\n", fmt::join(names, ",\n "));
  if (maps.place) {
    const auto lines = map_info_lines(*maps.place);
    if (lines.empty()) throw InputError("the maps lie on a sheared grid, which ENVI cannot describe; export a GeoTIFF");
    text += lines;
  }
  File::open_output(header).write(0, std::as_bytes(std::span(text)));
  const auto file = File::open_output(data);
  maps.for_each_piece([&](Index plane, LineRange lines, std::span<float> values) {
    file.write(bytes_of<float>((plane * maps.lines + lines.first) * maps.samples), std::as_bytes(values));
  });
}

void join_rasters(Mosaic& mosaic) {
  static const auto join = TESSERA_MODULE_FUNCTION("gdal", tessera_join_rasters, "libgdal-dev");
  const auto lock = lock_format_libraries();
  join(mosaic);
}

}  // namespace tessera::io
