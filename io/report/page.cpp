#include "io/report/page.hpp"

#include <fmt/core.h>
#include <yaml-cpp/binary.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/embed.hpp"
#include "base/json.hpp"
#include "base/version.hpp"

TESSERA_EMBED(chart_js, TESSERA_CHART_JS)
TESSERA_EMBED(page_js, TESSERA_PAGE_FOLDER "/page.js")
TESSERA_EMBED(page_css, TESSERA_PAGE_FOLDER "/page.css")

namespace tessera::io {
namespace {

constexpr std::size_t max_block_bytes = 9'000'000;
constexpr std::size_t max_points = 1000;
constexpr std::size_t max_cell_bytes = 1000;

/// JSON with no "<", which could end its script element.
std::string safe_json(const Json& value) {
  std::string safe;
  for (const char byte : to_text(value)) safe += byte == '<' ? std::string_view("\\u003c") : std::string_view(&byte, 1);
  return safe;
}

/// Five digits are more than a chart shows.
Json rounded(double value) { return std::isfinite(value) ? Json(std::stod(fmt::format("{:.5g}", value))) : Json(); }

Json points_of(const Series& series) {
  auto points = Json::array();
  const auto add = [&](std::vector<double>::const_iterator y) {
    const Index i = y - series.y.begin();
    points.push_back(series.x.empty() ? rounded(*y) : Json{{"x", series.x[i]}, {"y", rounded(*y)}});
  };
  const Index step = series.x.empty() ? 1 : divide_up(std::ssize(series.y), max_points);
  for (auto first = series.y.begin(); first < series.y.end(); first += std::min(step, series.y.end() - first)) {
    const auto [low, high] = std::minmax_element(first, first + std::min(step, series.y.end() - first));
    add(std::min(low, high));
    if (low != high) add(std::max(low, high));
  }
  return points;
}

}  // namespace

Page::Page(std::string title) : title_(std::move(title)) {}

void Page::add_block(const std::string& json) {
  if (blocks_.size() + json.size() > max_block_bytes) {
    ++left_out_;
  } else {
    blocks_ += json + ",\n";
  }
}

void Page::add_heading(const std::string& text) { add_block(safe_json({{"kind", "heading"}, {"text", text}})); }
void Page::add_text(const std::string& text) { add_block(safe_json({{"kind", "text"}, {"text", text}})); }

void Page::add_table(const std::vector<std::string>& columns, const std::vector<std::vector<std::string>>& rows,
                     bool is_shaded) {
  auto cells = rows;
  for (auto& row : cells) {
    for (auto& cell : row) cell = cell.size() > max_cell_bytes ? cell.substr(0, max_cell_bytes) + "..." : cell;
  }
  add_block(safe_json({{"kind", "table"}, {"columns", columns}, {"rows", cells}, {"shaded", is_shaded}}));
}

void Page::add(const Chart& chart) {
  constexpr std::array styles = {"line", "dashed", "points", "mark", "bars"};
  auto all = Json::array();
  for (const auto& series : chart.series)
    all.push_back(
        {{"label", series.label}, {"style", styles[static_cast<int>(series.style)]}, {"data", points_of(series)}});
  add_block(safe_json({{"kind", "chart"},
                       {"title", chart.title},
                       {"x", chart.x_title},
                       {"y", chart.y_title},
                       {"series", all},
                       {"categories", chart.categories},
                       {"logarithmic", chart.is_logarithmic}}));
}

void Page::add(const Quicklook& quicklook) {
  const auto png = to_png(quicklook.image);
  Json block = {{"kind", "quicklook"},
                {"caption", quicklook.caption},
                {"width", quicklook.full_size.columns},
                {"height", quicklook.full_size.rows},
                {"outlines", Json::array()}};
  block["png"] = YAML::EncodeBase64(reinterpret_cast<const unsigned char*>(png.data()), png.size());
  if (quicklook.range)
    block["range"] = {fmt::format("{:.3g}", quicklook.range->min), fmt::format("{:.3g}", quicklook.range->max)};
  for (const auto& outline : quicklook.outlines) {
    auto points = Json::array();
    for (const double coordinate : outline.points) points.push_back(rounded(coordinate));
    block["outlines"].push_back(
        {{"label", outline.label}, {"box", outline.box}, {"points", points}, {"colour", outline.colour}});
  }
  add_block(safe_json(block));
}

std::string Page::html() const {
  const auto footer = fmt::format(
      "{}Made by tessera {}. Charts by Chart.js (MIT licence).",
      left_out_ > 0 ? fmt::format("{} parts were left out to keep this page small. ", left_out_) : "", version());
  return fmt::format(
      "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" "
      "content=\"width=device-width\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; script-src "
      "'unsafe-inline'; style-src 'unsafe-inline'\">\n"
      "<link rel=\"icon\" "
      "href=\"data:,\">\n<title>Tessera</title>\n<style>\n{}</style>\n<body><main></main>\n<noscript>This page needs "
      "JavaScript.</noscript>\n"
      "<script type=\"application/json\" id=\"page\">{{\"title\": {}, \"blocks\": "
      "[\n{}{}]}}</script>\n<script>\n{}\n</script>\n<script>\n{}</script>\n</html>\n",
      page_css(), safe_json(title_), blocks_, safe_json({{"kind", "footer"}, {"text", footer}}), chart_js(), page_js());
}

}  // namespace tessera::io
