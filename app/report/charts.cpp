#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "app/report/sections.hpp"

namespace tessera::report {
namespace {

constexpr Index max_series = 24;
constexpr Index max_bars = 100;

/// A curve along a table's rows, one line for each name that the table's column `groups` indexes.
std::vector<io::Series> grouped_lines(const ResultView& result, const Dataset& curve, const Dataset& groups) {
  std::vector<io::Series> lines;
  for (const auto& name : result.labels(groups.indexes).names) lines.push_back({name, {}, {}});
  io::StoredTable(result, {groups.name, curve.against, curve.name}).for_each_row([&](const io::StoredTable::Row& row) {
    auto& line = lines[checked_index(result, lines.size(), row[0][0])];
    line.x.push_back(row[1][0]);
    line.y.push_back(row[2][0]);
    return true;
  });
  std::erase_if(lines, [](const io::Series& line) { return line.x.empty(); });
  return lines;
}

io::Chart chart_of(const ResultView& result, const Dataset& curve) {
  const auto& along = curve.dimensions.back();
  const auto abscissa = along == "band" || curve.against.empty() ? along : curve.against;
  io::Chart chart{curve.title, axis_title(result.declared(abscissa)), axis_title(curve)};
  chart.subtitle = capitalised(curve.long_name);
  chart.range = curve.range;
  if (curve.role == Role::spectra) chart.y_title = curve.units == "1" ? "" : curve.units;
  for (const auto& column : result.schema) {
    if (abscissa == along || column.indexes.empty() || column.dimensions != curve.dimensions ||
        !result.has(column.name))
      continue;
    chart.series = grouped_lines(result, curve, column);
    return chart;
  }
  const auto names =
      curve.dimensions.size() == 1 ? std::vector{axis_title(curve)} : result.labels(curve.dimensions.front()).names;
  const Index length = result.shape(along, {io::any_extent}).front();
  const auto y = result.doubles(
      curve.name, curve.dimensions.size() == 1 ? std::vector{length} : std::vector{std::ssize(names), length});
  std::vector<double> x;
  if (along == "band" && !(x = result.wavelengths_nm()).empty()) {
    chart.x_title = "wavelength (nm)";
  } else if (!result.holds_text(abscissa)) {
    x = result.doubles(abscissa, result.shape(abscissa).size() == 1 ? std::vector{length} : result.shape(curve.name));
  } else if (length <= max_bars) {
    for (const auto& name : result.texts(abscissa)) chart.categories.push_back(Path(name).filename());
  } else {
    for (Index i = 0; i < length; ++i) x.push_back(static_cast<double>(i));
  }
  for (Index line = 0; line < std::min(max_series, std::ssize(names)); ++line) {
    const auto part = [&](const std::vector<double>& all) {
      return std::ssize(all) <= length ? all
                                       : std::vector(all.begin() + line * length, all.begin() + (line + 1) * length);
    };
    const auto style = x.empty() ? io::Series::Style::bars : io::Series::Style::line;
    chart.series.push_back(along == "band" ? result.over_bands(names[line], part(y))
                                           : io::Series{names[line], part(x), part(y), style});
  }
  return chart;
}

}  // namespace

void add_charts(io::Page& page, const ResultView& result) {
  std::vector<io::Chart> charts;
  for (const auto& curve : result.datasets(Role::spectra) + result.datasets(Role::curve)) {
    if (curve.title.empty()) continue;
    auto chart = chart_of(result, curve);
    if (const auto amend = result.presentation.amend_chart) amend(result, curve, chart);
    const auto same = std::ranges::find(charts, chart.title, &io::Chart::title);
    if (same == charts.end()) {
      charts.push_back(std::move(chart));
    } else {
      same->y_title = same->subtitle = "";
      same->series.insert(same->series.end(), chart.series.begin(), chart.series.end());
    }
  }
  if (!charts.empty()) page.add_heading("Charts");
  for (const auto& chart : charts) page.add(chart);
}

}  // namespace tessera::report
