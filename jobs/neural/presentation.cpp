#include "jobs/presentation.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "io/networks/export.hpp"
#include "io/networks/model_file.hpp"
#include "jobs/presentations.hpp"

namespace tessera {
namespace {

/// Of the first recordings that have events, or else of the first.
void add_timelines(io::Page& page, const ResultView& result) {
  constexpr std::size_t max_recordings = 6;
  if (!result.has("windows/probability")) return;
  const auto recordings = result.texts("recordings");
  const auto classes =
      result.texts("classes", result.shape("windows/probability", {io::any_extent, io::any_extent}).back());
  std::map<double, io::Series> events;
  if (result.has("events/start")) {
    io::StoredTable(result, {"events/recording", "events/start", "events/end"})
        .for_each_row([&](const io::StoredTable::Row& row) {
          if (events.size() == max_recordings && !events.contains(row[0][0])) return false;
          auto& series =
              events.try_emplace(row[0][0], io::Series{"event", {}, {}, io::Series::Style::dashed}).first->second;
          series.x.insert(series.x.end(), {row[1][0], row[1][0], row[2][0], row[2][0], row[2][0]});
          series.y.insert(series.y.end(), {0, 1.05, 1.05, 0, NAN});
          return true;
        });
  }
  std::map<double, io::Chart> charts;
  io::StoredTable(result, {"windows/recording", "windows/start", "windows/probability"})
      .for_each_row([&](const io::StoredTable::Row& row) {
        const double recording = row[0][0];
        if (charts.size() == max_recordings && !charts.contains(recording)) return false;
        if (!events.empty() && !events.contains(recording)) return true;
        auto& chart = charts
                          .try_emplace(recording, io::Chart{Path(name_at(result, recordings, recording)).filename(),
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
  add_confusion(page, result);
}

void add_labels(io::Page& page, const ResultView& result) {
  constexpr Index max_bars = 60;
  page.add_heading("Labels");
  io::Chart chart{"Images of each class", "", "images", {}, result.texts("classes")};
  chart.categories.insert(chart.categories.begin(), "(rejected)");
  chart.categories.resize(std::min(max_bars, std::ssize(chart.categories)));
  std::vector<double> counts(chart.categories.size());
  for (const Index label : result.indices("label")) {
    if (label >= -1 && label + 1 < std::ssize(counts)) ++counts[label + 1];
  }
  chart.series.push_back({"images", {}, counts, io::Series::Style::bars});
  page.add(chart);
  add_confusion(page, result);
}

template <auto read>
Presentation network_presentation() {
  return {.formats = {{{".onnx"},
                       [](const Export& run) { run.files.write(run.output, io::to_onnx(read(run.result.path))); }},
                      {{".h"},
                       [](const Export& run) { run.files.write(run.output, io::to_c_header(read(run.result.path))); }},
                      {{""},
                       [](const Export& run) {
                         const auto kit = io::to_kit(read(run.result.path));
                         run.files.add_folder(run.output);
                         for (const auto& [name, text] : kit) run.files.write(run.output / name, text);
                       }}},
          .add_figures = add_confusion};
}

}  // namespace

Presentation classify_presentation() { return {.add_figures = add_labels}; }
Presentation classify_train_presentation() { return network_presentation<io::read_classifier>(); }
Presentation falls_presentation() { return {.add_figures = add_timelines}; }
Presentation falls_train_presentation() { return network_presentation<io::read_lstm>(); }

}  // namespace tessera
