#include <fmt/core.h>

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "app/report/sections.hpp"
#include "io/export/maps.hpp"
#include "io/export/stored_table.hpp"

namespace tessera::report {
namespace {

using io::any_extent;
using io::Chart;
using io::Page;
using io::StoredResult;
using Row = io::StoredTable::Row;
using enum io::Series::Style;

constexpr Index max_series = 24;
constexpr Index max_bars = 60;

std::vector<double> row_of(const std::vector<double>& matrix, Index row, Index columns) {
  return {matrix.begin() + row * columns, matrix.begin() + (row + 1) * columns};
}

void add_spectra(Page& page, const StoredResult& result) {
  if (!result.has("band")) return;
  page.add_heading("Spectra and bands");
  const auto bands = result.doubles("band", {any_extent});
  const Index count = std::ssize(bands);
  const auto wavelengths = io::in_nanometres(result.doubles("wavelength", {count}));
  const bool has_wavelengths = count > 0 && !std::isnan(wavelengths.front());
  const char* x_title = has_wavelengths ? "wavelength (nm)" : "band";
  const auto over_bands = [&](const std::string& label, const std::vector<double>& values) {
    io::Series series{label, {}, {}};
    for (Index i = 0; i < count; ++i) {
      const bool follows_gap = i > 0 && bands[i] > bands[i - 1] + 1;
      series.x.insert(series.x.end(), follows_gap ? 2 : 1, has_wavelengths ? wavelengths[i] : bands[i]);
      if (follows_gap) series.y.push_back(NAN);
      series.y.push_back(values[i]);
    }
    return series;
  };
  if (result.has("endmembers")) {
    const auto names = io::endmember_names(result);
    const auto values = result.doubles("endmembers", {any_extent, count});
    Chart chart{"Endmembers", x_title, "scaled value"};
    for (Index e = 0; e < std::min(max_series, std::ssize(names)); ++e)
      chart.series.push_back(over_bands(names[e], row_of(values, e, count)));
    page.add(chart);
  } else {
    page.add(Chart{"Mean spectrum", x_title, "scaled value", {over_bands("mean", result.doubles("mean", {count}))}});
  }
  if (result.has("band_priority"))
    page.add(Chart{"Band scores", x_title, "score", {over_bands("score", result.doubles("band_priority", {count}))}});
  if (result.has("residual_by_count")) {
    io::Series series{"least possible", result.doubles("count", {count}), result.doubles("residual_by_count", {count})};
    series.x.resize(std::min(count, max_bars));
    series.y.resize(series.x.size());
    page.add(Chart{"Residual against the number of endmembers", "endmembers", "share of the signal", {series}});
  }
}

void add_bars(Page& page, const StoredResult& result, const Chart& titles, const std::string& names,
              const std::string& dataset) {
  if (!result.has(dataset) || result.shape(dataset).size() != 1) return;
  auto chart = titles;
  chart.categories = result.texts(names);
  auto values = result.doubles(dataset, {std::ssize(chart.categories)});
  chart.categories.resize(std::min(max_bars, std::ssize(values)));
  values.resize(chart.categories.size());
  chart.series.push_back({chart.y_title, {}, values, bars});
  page.add(chart);
}

void add_precision(Page& page, const StoredResult& result) {
  if (!result.has("curve/recall")) return;
  page.add_heading("Against the annotations");
  Chart chart{"Precision against recall", "recall", "precision"};
  const auto classes = result.texts("classes");
  for (const auto& name : classes) chart.series.push_back({name, {}, {}});
  io::StoredTable(result, {"curve/class", "curve/recall", "curve/precision"}).for_each_row([&](const Row& row) {
    auto& series = chart.series[checked_index(result, classes.size(), row[0][0])];
    series.x.push_back(row[1][0]);
    series.y.push_back(row[2][0]);
    return true;
  });
  std::erase_if(chart.series, [](const io::Series& series) { return series.x.empty(); });
  page.add(chart);
  add_bars(page, result, {"Average precision", "", "AP"}, "classes", "average_precision");
}

void add_tuning(Page& page, const StoredResult& result) {
  if (!result.has("chosen")) return;
  page.add_heading("The pre-filter's threshold");
  const auto classes = result.texts("classes");
  const auto chosen = result.indices("chosen", {std::ssize(classes)});
  const auto thresholds = result.doubles("thresholds", {std::ssize(classes), any_extent});
  const Index steps = result.shape("thresholds").back();
  for (const auto& [dataset, title] : {std::pair{"average_precision", "AP"}, {"pruned", "Share pruned"}}) {
    const auto values = result.doubles(dataset, result.shape("thresholds"));
    Chart chart{std::string(title) + " against threshold", "threshold", title};
    io::Series marks{"chosen", {}, {}, mark};
    for (Index c = 0; c < std::min(max_series, std::ssize(classes)); ++c) {
      chart.series.push_back({classes[c], row_of(thresholds, c, steps), row_of(values, c, steps)});
      if (chosen[c] < 0) continue;
      if (chosen[c] >= steps) result.refuse_as_damaged("/chosen lies outside /thresholds");
      marks.x.push_back(thresholds[c * steps + chosen[c]]);
      marks.y.push_back(values[c * steps + chosen[c]]);
    }
    chart.series.push_back(marks);
    page.add(chart);
  }
}

/// Of the first recordings that have events, or else of the first.
void add_timelines(Page& page, const StoredResult& result) {
  constexpr std::size_t max_recordings = 6;
  if (!result.has("recordings") || !result.has("windows/probability")) return;
  const auto recordings = result.texts("recordings");
  const auto classes = result.texts("classes", result.shape("windows/probability", {any_extent, any_extent}).back());
  std::map<double, io::Series> events;
  if (result.has("events/start")) {
    io::StoredTable(result, {"events/recording", "events/start", "events/end"}).for_each_row([&](const Row& row) {
      if (events.size() == max_recordings && !events.contains(row[0][0])) return false;
      auto& series = events.try_emplace(row[0][0], io::Series{"event", {}, {}, dashed}).first->second;
      series.x.insert(series.x.end(), {row[1][0], row[1][0], row[2][0], row[2][0], row[2][0]});
      series.y.insert(series.y.end(), {0, 1.05, 1.05, 0, NAN});
      return true;
    });
  }
  std::map<double, Chart> charts;
  io::StoredTable(result, {"windows/recording", "windows/start", "windows/probability"})
      .for_each_row([&](const Row& row) {
        const double recording = row[0][0];
        if (charts.size() == max_recordings && !charts.contains(recording)) return false;
        if (!events.empty() && !events.contains(recording)) return true;
        auto& chart = charts
                          .try_emplace(recording, Chart{Path(name_at(result, recordings, recording)).filename(),
                                                        "start of the window (s)", "probability"})
                          .first->second;
        chart.series.resize(classes.size());
        for (std::size_t label = 0; label < classes.size(); ++label) {
          chart.series[label].label = classes[label];
          chart.series[label].x.push_back(row[1][0]);
          chart.series[label].y.push_back(row[2][label]);
        }
        return true;
      });
  if (!charts.empty())
    page.add_heading(fmt::format("Timelines ({} of {} recordings)", charts.size(), recordings.size()));
  for (auto& [recording, chart] : charts) {
    if (events.contains(recording)) chart.series.push_back(events.at(recording));
    page.add(chart);
  }
}

void add_matrix(Page& page, const std::string& heading, std::vector<std::string> classes, const Json& counts) {
  if (std::ssize(classes) > max_bars) return;
  page.add_heading(heading);
  classes.resize(counts.size(), "(unknown)");
  std::vector<std::vector<std::string>> rows;
  for (const auto& of_class : counts) {
    auto& row = rows.emplace_back(1, classes[rows.size()]);
    for (const auto& count : of_class) row.push_back(count.dump());
  }
  classes.insert(classes.begin(), "true \\ given");
  page.add_table(classes, rows, true);
}

void add_confusion(Page& page, const StoredResult& result) {
  if (!result.has("classes")) return;
  const auto summary = result.json_attribute("summary");
  const auto classes = result.texts("classes");
  if (summary.contains("confusion")) {
    add_matrix(page, "Confusion matrix", classes, summary["confusion"]);
  } else if (result.has("confusion")) {
    const Index size = result.shape("confusion", {any_extent, any_extent}).front();
    const auto counts = result.indices("confusion", {size, size});
    auto rows = Json::array();
    for (Index row = 0; row < size; ++row)
      rows.push_back(std::vector(counts.begin() + row * size, counts.begin() + (row + 1) * size));
    add_matrix(page, "Confusion matrix", classes, rows);
  }
  for (const std::string split : {"validation", "test"}) {
    if (summary.contains(split) && summary[split].contains("confusion"))
      add_matrix(page, "Confusion matrix of the " + split + " set", classes, summary[split]["confusion"]);
  }
}

void add_labels(Page& page, const StoredResult& result) {
  if (!result.has("label")) return;
  page.add_heading("Labels");
  Chart chart{"Images of each class", "", "images", {}, result.texts("classes")};
  chart.categories.insert(chart.categories.begin(), "(rejected)");
  chart.categories.resize(std::min(max_bars, std::ssize(chart.categories)));
  std::vector<double> counts(chart.categories.size());
  for (const Index label : result.indices("label")) {
    if (label >= -1 && label + 1 < std::ssize(counts)) ++counts[label + 1];
  }
  chart.series.push_back({"images", {}, counts, bars});
  page.add(chart);
}

void add_training(Page& page, const StoredResult& result) {
  if (!result.has("epochs/training_loss")) return;
  page.add_heading("Training");
  const auto epochs = result.doubles("epoch", {any_extent});
  const auto curve = [&](const char* label, const char* dataset) {
    return io::Series{label, epochs, result.doubles(dataset, {std::ssize(epochs)})};
  };
  page.add(Chart{"Loss",
                 "epoch",
                 "cross-entropy",
                 {curve("training", "epochs/training_loss"), curve("validation", "epochs/validation_loss")}});
  page.add(Chart{"Accuracy on validation", "epoch", "share", {curve("validation", "epochs/validation_accuracy")}});
}

void add_cycles(Page& page, const StoredResult& result) {
  if (!result.has("unit_use") && !result.has("functions")) return;
  page.add_heading("Where the cycles go");
  add_bars(page, result, {"Use of the units", "", "percent of the cycles"}, "units", "unit_use");
  add_bars(page, result, {"Cycles by kernel", "", "cycles"}, "kernels", "kernel_cycles");
  add_bars(page, result, {"Cycles of a window by function", "", "cycles"}, "functions", "cycles");
}

}  // namespace

void add_figures(Page& page, const StoredResult& result) {
  for (const auto add :
       {add_spectra, add_precision, add_tuning, add_timelines, add_labels, add_confusion, add_training, add_cycles})
    add(page, result);
}

}  // namespace tessera::report
