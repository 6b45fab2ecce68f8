#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/matrix.hpp"
#include "engine/gpu_arrays.hpp"
#include "engine/result_state.hpp"

namespace tessera::engine {

const Dataset& Result::State::declared(std::string_view name) const {
  for (const auto& dataset : schema) {
    const std::string_view known = dataset.name;
    if (known == name || (known.ends_with('*') && name.starts_with(known.substr(0, known.size() - 1)))) return dataset;
  }
  throw SystemError(fmt::format("internal error: the schema of {} lacks /{}", order.job, name));
}

Dimension Result::State::sized(const std::string& dimension) const {
  const auto found = sizes.find(dimension);
  if (found == sizes.end()) throw SystemError(fmt::format("internal error: /{} is used before it is added", dimension));
  return {dimension, found->second};
}

void Result::State::note_size(const ArraySpec& spec) {
  if (spec.dimensions.size() == 1 && spec.dimensions.front().name == spec.name) sizes[spec.name] = spec.size();
}

void Result::State::add_texts(const ArraySpec& spec, std::vector<std::string> texts) {
  note_size(spec);
  if (!team.is_first()) return;
  for (auto& text : texts) {
    // The trip through JSON replaces what is not valid UTF-8.
    if (std::ranges::any_of(text, [](unsigned char byte) { return byte > 127; }))
      text = Json::parse(to_text(Json(text))).get<std::string>();
  }
  on_first_rank([spec, texts = std::move(texts)](Store& store) { store.add_texts(spec, texts); });
}

void Result::State::add_map(ArraySpec map, SampleType type, Index chunk_lines) {
  std::ignore = declared(map.name);
  if (is_placed) map.attributes.emplace_back("grid_mapping", "crs");
  std::vector<Index> chunk;
  if (options.compress) {
    chunk.assign(map.dimensions.size() - 2, 1);
    chunk.insert(chunk.end(), {chunk_lines, map.dimensions.back().size});
  }
  on_every_rank([=](Store& store) { store.add_map(map, type, chunk); }, true);
  on_first_rank([map](Store& store) { store.label(map); });
}

ArraySpec Result::spec(std::string_view name, Index size) const {
  const auto& dataset = state_->declared(name);
  ArraySpec spec{std::string(name), {}, dataset.long_name, dataset.units};
  for (const auto& dimension : dataset.dimensions)
    spec.dimensions.push_back(dimension == name ? Dimension{dimension, size} : state_->sized(dimension));
  return spec;
}

void Result::add(const ArraySpec& spec, std::span<const double> values) {
  std::ignore = state_->declared(spec.name);
  state_->add_array(spec, SampleType::float64, values);
}

void Result::add(const ArraySpec& spec, std::span<const float> values) {
  std::ignore = state_->declared(spec.name);
  state_->add_array(spec, SampleType::float32, values);
}

void Result::add(const ArraySpec& spec, std::span<const Index> values) {
  std::ignore = state_->declared(spec.name);
  state_->add_array(spec, SampleType::int64, values);
}

void Result::add(const ArraySpec& spec, std::vector<std::string> texts) {
  std::ignore = state_->declared(spec.name);
  state_->add_texts(spec, std::move(texts));
}

Dimension Result::add_counting_dimension(std::string_view name, Index size) {
  add(name, first_indices(size));
  return {std::string(name), size};
}

std::pair<Dimension, Dimension> Result::add_image_dimensions(Index lines, Index samples,
                                                             const std::optional<Georeference>& place) {
  const Dimension y{"y", lines};
  const Dimension x{"x", samples};
  const auto add_axis = [&](const ArraySpec& spec, double first, double step) {
    std::vector<double> values(spec.dimensions.front().size);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = first + step * static_cast<double>(i);
    state_->add_array(spec, SampleType::float64, std::span<const double>(values));
  };
  if (place && !place->is_rotated()) {
    const auto centre = place->from(0.5, 0.5).transform;
    const bool in_degrees = place->wkt.starts_with("GEOG");
    const std::string length =
        place->wkt.find("met") != std::string::npos || place->wkt.find("Met") != std::string::npos ? "m" : "";
    add_axis({"y",
              {y},
              "northing of the pixel's centre",
              in_degrees ? "degrees_north" : length,
              {{"axis", "Y"}, {"standard_name", in_degrees ? "latitude" : "projection_y_coordinate"}}},
             centre[3], centre[5]);
    add_axis({"x",
              {x},
              "easting of the pixel's centre",
              in_degrees ? "degrees_east" : length,
              {{"axis", "X"}, {"standard_name", in_degrees ? "longitude" : "projection_x_coordinate"}}},
             centre[0], centre[1]);
  } else {
    // GDAL turns an image over unless its y falls from the first line to the last, and ignores axes of unit "1". It
    // takes a rotated transform from the grid mapping only where it finds no axes.
    using Attributes = decltype(ArraySpec::attributes);
    add_axis({"y", {y}, "pixels above the last line", "pixel", place ? Attributes{} : Attributes{{"axis", "Y"}}},
             static_cast<double>(lines - 1), -1);
    add_axis({"x", {x}, "pixels from the first sample", "pixel", place ? Attributes{} : Attributes{{"axis", "X"}}}, 0,
             1);
  }
  if (place) add_grid_mapping("crs", *place);
  state_->is_placed = place.has_value();
  return {y, x};
}

void Result::add_grid_mapping(const std::string& name, const Georeference& place) {
  ArraySpec spec{name,
                 {},
                 "coordinate reference system",
                 "",
                 {{"GeoTransform", fmt::format("{}", fmt::join(place.transform, " "))}}};
  if (!place.wkt.empty())
    spec.attributes.insert(spec.attributes.end(), {{"crs_wkt", place.wkt}, {"spatial_ref", place.wkt}});
  state_->add_array(spec, SampleType::int64, std::span<const Index>(std::array{Index{0}}));
}

void Result::add_skipped(const std::string& list, const std::string& item, const std::vector<Index>& rows,
                         const std::vector<std::string>& reasons) {
  if (rows.empty()) return;
  const Dimension skip{"skip", std::ssize(rows)};
  const auto numbers = first_indices(skip.size);
  state_->add_array({"skip", {skip}, item + " that was skipped", ""}, SampleType::int64, std::span(numbers));
  state_->add_array({"skipped/" + item, {skip}, "index into /" + list, ""}, SampleType::int64, std::span(rows));
  state_->add_texts({"skipped/reason", {skip}, "why the " + item + " was skipped", ""}, reasons);
}

WriteLines Result::add_maps(const std::vector<ArraySpec>& maps, Index tile_lines) {
  for (const auto& map : maps) state_->add_map(map, SampleType::float32, tile_lines);
  const WriteLines write = [state = state_, maps](LineRange lines, const float* values) {
    std::shared_future<void> done;
    for (const auto& map : maps) {
      done =
          state->on_every_rank([name = map.name, lines, values](Store& store) { store.write(name, 1, lines, values); },
                               state->options.compress);
      values +=
          (map.dimensions.size() == 3 ? map.dimensions.front().size : 1) * lines.count * map.dimensions.back().size;
    }
    return done;
  };
  return state_->task.keeps_maps_on_gpu ? WriterOnGpu{write} : write;
}

WriteFrames Result::add_frames(const ArraySpec& spec) {
  const auto type = state_->declared(spec.name).type;
  const Index lines = spec.dimensions.at(1).size;
  const Index chunks = divide_up(lines * spec.dimensions.at(2).size * sample_bytes(type), 4 * mebibyte);
  state_->add_map(spec, type, divide_up(lines, chunks));
  return [state = state_, name = spec.name, lines, is_single = spec.dimensions.at(0).size == 1](LineRange rows,
                                                                                                const void* values) {
    require(is_single || (rows.first % lines == 0 && rows.count % lines == 0), "a sequence is written in whole frames");
    const auto range = is_single ? rows : LineRange{rows.first / lines, rows.count / lines};
    return state->on_every_rank([=](Store& store) { store.write(name, is_single ? 1 : 2, range, values); },
                                state->options.compress);
  };
}

TableSpec Result::table_spec(std::string_view dimension, const std::vector<std::string>& left_out) const {
  TableSpec table{std::string(dimension), state_->declared(dimension).long_name, {}};
  for (const auto& dataset : state_->schema) {
    const bool is_column = dataset.name != dimension && !dataset.dimensions.empty() &&
                           dataset.dimensions.front() == dimension && std::ranges::count(left_out, dataset.name) == 0;
    if (!is_column) continue;
    auto& column = table.columns.emplace_back(ColumnSpec{dataset.name, dataset.type, dataset.long_name, dataset.units});
    for (std::size_t axis = 1; axis < dataset.dimensions.size(); ++axis)
      column.inner.push_back(state_->sized(dataset.dimensions[axis]));
  }
  return table;
}

Table Result::add_table(TableSpec spec) {
  for (const auto& column : spec.columns) std::ignore = state_->declared(column.name);
  const auto path_of = [store = state_->store.get(), table = state_->spools.size()](int rank) {
    return store->temporary_path(fmt::format("table-{}.rank-{}", table, rank));
  };
  return Table(state_->spools.emplace_back(std::make_shared<Spool>(std::move(spec), path_of, state_->team.rank())));
}

void Result::set_attribute(const std::string& name, const std::string& text) {
  state_->on_first_rank([=](Store& store) { store.set_attribute(name, text); });
}

void Result::set_attribute(const std::string& name, Index number) {
  state_->on_first_rank([=](Store& store) { store.set_attribute(name, number); });
}

void Result::set_attribute(const std::string& name, double number) {
  state_->on_first_rank([=](Store& store) { store.set_attribute(name, number); });
}

Path Result::add_companion(const Path& final_path) { return state_->store->add_companion(final_path); }

void Result::start_over() {
  state_->team.agree();
  state_->writer.post([state = state_] { state->discard(); }).wait();
  state_->team.agree();
  state_ = std::make_shared<State>(state_->order, state_->writer);
  state_->store = state_->order.make_store();
}

}  // namespace tessera::engine
