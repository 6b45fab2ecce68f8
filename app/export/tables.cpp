#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "app/export/export.hpp"
#include "io/export/stored_table.hpp"
#include "io/tables/csv_writer.hpp"

namespace tessera {
namespace {

/// A dataset's part of each row of the CSV.
struct Column {
  Column(const io::StoredResult& result, const std::string& dataset) : headings{Path(dataset).filename()} {
    const auto axes = result.file().axis_names("/" + dataset);
    for (std::size_t axis = 1; axis < axes.size(); ++axis) {
      auto labels = result.file().read_texts("/" + axes[axis]);
      for (Index i = std::ssize(labels); i < result.shape(dataset)[axis]; ++i) labels.push_back(std::to_string(i));
      for (const auto& heading : std::exchange(headings, {})) {
        for (const auto& label : labels) headings.push_back(fmt::format("{}_{}", heading, label));
      }
    }
    static const std::map<std::string, std::string> lists = {{"image", "images"},
                                                             {"class", "classes"},
                                                             {"recording", "recordings"},
                                                             {"predicted", "classes"},
                                                             {"label", "classes"}};
    if (const auto list = lists.find(headings.front()); list != lists.end()) names = result.texts(list->second);
    is_single =
        std::ranges::find(result.file().datasets(), "/" + dataset, &io::ArrayInfo::name)->type == SampleType::float32;
  }

  std::vector<std::string> headings;
  std::vector<std::string> names;  ///< that its values index, if they do
  bool is_single;
};

void write_csv(const Export& run, const std::map<std::string, std::string>& dimensions, const std::string& usual) {
  const auto& result = run.result;
  const auto table = run.dataset().value_or(usual);
  if (!dimensions.contains(table)) {
    std::vector<std::string> tables;
    for (const auto& [name, rows] : dimensions) tables.push_back(name);
    throw InputError(fmt::format("--dataset: {} has no table '{}', but has {}", run.source.string(), table,
                                 fmt::join(tables, ", ")));
  }
  const auto& dimension = dimensions.at(table);
  const auto datasets = io::StoredTable::columns_along(result, dimension);
  const auto keys = dimension == "images" ? result.texts("images") : std::vector<std::string>{};
  std::vector<Column> columns;
  std::vector<std::string> cells(keys.empty() ? 0 : 1, "image");
  for (const auto& dataset : datasets)
    std::ranges::copy(columns.emplace_back(result, dataset).headings, std::back_inserter(cells));
  auto text = run.files.start(run.output);
  text.append(io::csv_row(cells));
  double number = 0;
  io::StoredTable(result, datasets).for_each_row([&](const io::StoredTable::Row& row) {
    cells.clear();
    if (!keys.empty()) cells.push_back(io::csv_cell(name_at(result, keys, number++)));
    for (std::size_t i = 0; i < columns.size(); ++i) {
      for (const double value : row[i]) {
        if (!columns[i].names.empty()) {
          cells.push_back(value < 0 ? "" : io::csv_cell(name_at(result, columns[i].names, value)));
        } else {
          cells.push_back(std::isnan(value)      ? ""
                          : columns[i].is_single ? fmt::format("{}", static_cast<float>(value))
                                                 : fmt::format("{}", value));
        }
      }
    }
    // Only names are guarded as text: -inf must stay a number.
    text.append(fmt::format("{}\n", fmt::join(cells, ",")));
    return true;
  });
  text.flush();
}

/// `dimensions` gives each table's rows, by the name that `--dataset` takes.
Exporter csv_of(const std::string& job, const std::string& usual,
                const std::map<std::string, std::string>& dimensions) {
  return {{job}, {".csv"}, [=](const Export& run) { write_csv(run, dimensions, usual); }};
}

}  // namespace

std::vector<Exporter> table_exporters() {
  return {csv_of("detect", "detections", {{"detections", "detection"}}),
          csv_of("landmarks", "faces", {{"faces", "face"}}),
          csv_of("falls", "events", {{"events", "event"}, {"windows", "window"}}),
          csv_of("mcu", "windows", {{"windows", "window"}, {"events", "event"}}),
          csv_of("classify", "labels", {{"labels", "images"}})};
}

}  // namespace tessera
