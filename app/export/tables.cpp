#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "app/export/formats.hpp"
#include "base/text.hpp"
#include "io/cubes/envi_writer.hpp"
#include "io/tables/csv_writer.hpp"

namespace tessera {
namespace {

struct StoredSpectra {
  explicit StoredSpectra(const Export& run) {
    const auto dataset = run.chosen(Role::spectra);
    const bool is_one = dataset.dimensions.size() == 1;
    names = is_one ? std::vector{dataset.name} : run.result.labels(dataset.dimensions.front()).names;
    bands = run.result.indices("band", {io::any_extent});
    values = run.result.doubles(
        dataset.name, is_one ? std::vector{std::ssize(bands)} : std::vector{std::ssize(names), std::ssize(bands)});
    wavelengths_nm = run.result.wavelengths_nm();
  }

  std::vector<std::string> names;
  std::vector<Index> bands;
  std::vector<double> wavelengths_nm;
  std::vector<double> values;
};

void write_spectra_csv(const Export& run) {
  const StoredSpectra spectra(run);
  const bool has_wavelengths = spectra.wavelengths_nm.size() == spectra.bands.size();
  auto row = spectra.names;
  row.insert(row.begin(), has_wavelengths ? "wavelength (nm)" : "band");
  auto text = io::csv_row(row);
  for (std::size_t band = 0; band < spectra.bands.size(); ++band) {
    row.front() =
        has_wavelengths ? fmt::format("{}", spectra.wavelengths_nm[band]) : std::to_string(spectra.bands[band]);
    for (std::size_t e = 0; e < spectra.names.size(); ++e)
      row[e + 1] = fmt::format("{}", spectra.values[e * spectra.bands.size() + band]);
    text += io::csv_row(row);
  }
  run.files.write(run.output, text);
}

}  // namespace

TextTable::TextTable(const ResultView& result, const std::string& rows)
    : result_(result), datasets_(io::StoredTable::columns_along(result, rows)) {
  // A schema begins with what a row is about. Arrays, such as landmarks, come last, and the longest at the very end.
  std::ranges::stable_sort(datasets_, {}, [&](const std::string& name) {
    const auto shape = result.shape(name);
    const bool is_box = result.declared(name).role == Role::boxes;
    const Index cells = is_box ? 1 : std::reduce(shape.begin() + 1, shape.end(), Index{1}, std::multiplies{});
    return std::pair(cells, std::ranges::find(result.schema, name, &Dataset::name));
  });
  if (result.holds_text(rows)) {
    keys_ = result.texts(rows);
    headings.push_back(rows.substr(0, rows.size() - (rows.ends_with('s') ? 1 : 0)));
  }
  for (const auto& dataset : datasets_) {
    std::vector<std::string> own{Path(dataset).filename()};
    const auto axes = result.file().axis_names("/" + dataset);
    for (std::size_t axis = 1; axis < axes.size(); ++axis) {
      auto labels = result.file().read_texts("/" + axes[axis]);
      for (Index i = std::ssize(labels); i < result.shape(dataset)[axis]; ++i) labels.push_back(std::to_string(i));
      for (const auto& heading : std::exchange(own, {})) {
        for (const auto& label : labels) own.push_back(fmt::format("{}_{}", heading, label));
      }
    }
    headings.insert(headings.end(), own.begin(), own.end());
    const auto list = result.declared(dataset).indexes;
    const auto type = std::ranges::find(result.file().datasets(), "/" + dataset, &io::ArrayInfo::name)->type;
    columns_.push_back(
        {list.empty() ? std::nullopt : std::optional(result.labels(list).names), type == SampleType::float32});
  }
}

void TextTable::for_each_row(const std::function<bool(const std::vector<Cell>&)>& visit) const {
  std::vector<Cell> cells;
  double number = 0;
  io::StoredTable(result_, datasets_).for_each_row([&](const io::StoredTable::Row& row) {
    cells.clear();
    if (!keys_.empty()) cells.push_back({name_at(result_, keys_, number++), true});
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const auto& [names, is_single] = columns_[i];
      for (const double value : row[i]) {
        auto& cell = cells.emplace_back(Cell{"", names.has_value()});
        if (std::isnan(value) || (names && value < 0)) continue;
        cell.text = names       ? name_at(result_, *names, value)
                    : is_single ? fmt::format("{}", static_cast<float>(value))
                                : fmt::format("{}", value);
      }
    }
    return visit(cells);
  });
}

void write_csv(const Export& run) {
  const auto spectra = run.result.datasets(Role::spectra);
  if (run.result.datasets(Role::table).empty() || std::ranges::count(spectra, run.options.dataset, &Dataset::name) > 0)
    return write_spectra_csv(run);
  const TextTable table(run.result, run.chosen(Role::table).name);
  auto file = run.files.start(run.output);
  file.append(io::csv_row(table.headings));
  table.for_each_row([&](const std::vector<TextTable::Cell>& cells) {
    // Only names are guarded as text: -inf must stay a number.
    for (const auto& cell : cells)
      file.append((cell.is_name ? io::csv_cell(cell.text) : cell.text) + (&cell == &cells.back() ? "\n" : ","));
    return true;
  });
  file.flush();
}

bool has_positions(const ResultView& result, const std::string& rows) {
  const auto has = [&](const char* name) {
    return std::ranges::any_of(result.schema, [&](const Dataset& column) {
      return column.dimensions == std::vector{rows} && Path(column.name).filename() == name;
    });
  };
  return (has("longitude") && has("latitude")) || (has("easting") && has("northing"));
}

GeoJsonWriter::GeoJsonWriter(BufferedFile file) : file_(std::move(file)) {
  file_.append(R"({"type": "FeatureCollection", "features": [)");
}

bool GeoJsonWriter::add(const Export& run, const Json& properties) {
  const auto rows = run.chosen(Role::table);
  const TextTable table(run.result, rows.name);
  const auto column = [&](const char* name) {
    return std::ranges::find(table.headings, name) - table.headings.begin();
  };
  const auto has = [&](const char* name) { return column(name) < std::ssize(table.headings); };
  // GeoJSON has no other coordinates than WGS 84's.
  const bool is_wgs84 = has("longitude") && has("latitude");
  const auto from_wkt = is_wgs84 ? "" : io::georeference_of(run.result).value_or(Georeference()).wkt;
  const auto to_wkt = from_wkt.empty() ? "" : io::projection_by_gdal(io::ProjectionSource::name, "EPSG:4326");
  if (!is_wgs84 && (!has("easting") || !has("northing") || to_wkt.empty())) return false;
  const std::array axes = {column(is_wgs84 ? "longitude" : "easting"), column(is_wgs84 ? "latitude" : "northing")};
  table.for_each_row([&](const std::vector<TextTable::Cell>& cells) {
    Json feature{{"type", "Feature"}, {"id", count_}, {"geometry", nullptr}, {"properties", properties}};
    const auto number = [&](Index i) { return parse_real(cells[i].text).value_or(NAN); };
    const auto point = io::reproject({number(axes[0]), number(axes[1])}, from_wkt, to_wkt);
    if (std::isfinite(point[0] + point[1])) feature["geometry"] = {{"type", "Point"}, {"coordinates", point}};
    for (Index i = 0; i < std::ssize(cells); ++i) {
      feature["properties"][table.headings[i]] = cells[i].is_name           ? Json(cells[i].text)
                                                 : std::isfinite(number(i)) ? Json::parse(cells[i].text)
                                                                            : Json();
    }
    file_.append((count_++ == 0 ? "\n" : ",\n") + to_text(feature));
    return true;
  });
  return true;
}

void GeoJsonWriter::finish() {
  file_.append("]}\n");
  file_.flush();
}

void write_geojson(const Export& run) {
  GeoJsonWriter writer(run.files.start(run.output));
  if (!writer.add(run, Json::object())) {
    throw InputError(fmt::format("{}: its {} have no known place on the Earth; export a .csv", run.result.path.string(),
                                 run.chosen(Role::table).title));
  }
  writer.finish();
}

void write_spectral_library(const Export& run) {
  StoredSpectra spectra(run);
  std::ranges::transform(spectra.names, spectra.names.begin(), io::envi_item);
  const CubeLayout layout{std::ssize(spectra.names), std::ssize(spectra.bands), 1, SampleType::float64};
  run.files.write(run.output,
                  {reinterpret_cast<const char*>(spectra.values.data()), spectra.values.size() * sizeof(double)});
  run.files.write(
      Path(run.output).replace_extension(".hdr"),
      io::envi_header_text({layout, "bsq", 1, spectra.wavelengths_nm, "Exported by tessera", "ENVI Spectral Library"}) +
          fmt::format("spectra names = {{\n {}}}\n", fmt::join(spectra.names, ",\n ")));
}

}  // namespace tessera
