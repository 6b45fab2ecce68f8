#include "io/report/page.hpp"

#include <fmt/format.h>
#include <yaml-cpp/binary.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/embed.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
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
  const auto text = to_text(value);
  return fmt::format("{}", fmt::join(split(text, '<'), "\\u003c"));
}

std::string shortened(const std::string& cell) {
  return cell.size() > max_cell_bytes ? cell.substr(0, max_cell_bytes) + "..." : cell;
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
    const auto end = first + std::min(step, series.y.end() - first);
    if (const auto gap = std::find_if(first, end, [](double y) { return std::isnan(y); }); gap != end) {
      add(gap);
      continue;
    }
    const auto [low, high] = std::minmax_element(first, end);
    add(std::min(low, high));
    if (low != high) add(std::max(low, high));
  }
  return points;
}

Json block_of(const std::vector<Fact>& facts) {
  auto all = Json::array();
  for (const auto& [label, value, colour] : facts)
    all.push_back({{"label", label}, {"value", shortened(value)}, {"colour", colour}});
  return all;
}

Json block_of(const Quicklook& look) {
  // JPEG would change a map's colours, and PNG makes a photograph five times as large.
  const bool is_exact = look.range || !look.legend.empty() || look.image.layout.size.pixels() < 200 * 200;
  const auto bytes = is_exact ? to_png(look.image, true) : to_jpeg(look.image);
  Json block = {{"kind", "quicklook"},           {"caption", look.caption}, {"width", look.full_size.columns},
                {"height", look.full_size.rows}, {"small", look.is_small},  {"legend", block_of(look.legend)},
                {"outlines", Json::array()}};
  block["source"] = fmt::format("data:image/{};base64,{}", is_exact ? "png" : "jpeg",
                                YAML::EncodeBase64(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()));
  if (look.range) {
    const auto end = [&](float value) {
      if (std::abs(value) < (look.range->max - look.range->min) / 1000) value = 0;
      return fmt::format(
          std::abs(value) < 1000 || std::abs(value) >= 1e7 ? fmt::runtime("{:.3g}") : fmt::runtime("{:.0f}"), value);
    };
    block["range"] = {end(look.range->min),
                      end(look.range->max) + (look.units.empty() || look.units == "1" ? "" : " " + look.units)};
  }
  for (const auto& outline : look.outlines) {
    auto points = Json::array();
    for (const double coordinate : outline.points) points.push_back(rounded(coordinate));
    block["outlines"].push_back(
        {{"label", outline.label}, {"box", outline.box}, {"points", points}, {"colour", outline.colour}});
  }
  return block;
}

}  // namespace

std::string shown_number(double value) {
  return std::abs(value) >= 1000 && std::abs(value) < 1e15 ? fmt::format("{:.0f}", value)
                                                           : fmt::format("{:.4g}", value);
}

void Page::add_block(const std::string& json) {
  if (blocks_.size() + json.size() > max_block_bytes) {
    ++left_out_;
  } else {
    blocks_ += json + ",\n";
  }
}

void Page::add_heading(const std::string& text, const std::string& note) {
  add_block(safe_json({{"kind", "heading"}, {"text", text}, {"note", note}}));
}

void Page::add_text(const std::string& text) { add_block(safe_json({{"kind", "text"}, {"text", text}})); }
void Page::add_warning(const std::string& text) { add_block(safe_json({{"kind", "warning"}, {"text", text}})); }

void Page::add_key_figures(const std::vector<Fact>& figures) {
  if (!figures.empty()) add_block(safe_json({{"kind", "figures"}, {"facts", block_of(figures)}}));
}

void Page::add_details(const std::string& heading, const std::vector<Fact>& facts) {
  add_block(safe_json({{"kind", "details"}, {"text", heading}, {"facts", block_of(facts)}}));
}

void Page::add_shares(const std::vector<std::string>& columns, const std::vector<std::vector<std::string>>& rows,
                      const std::vector<double>& shares, const std::vector<Index>& colours) {
  add_block(
      safe_json({{"kind", "table"}, {"columns", columns}, {"rows", rows}, {"shares", shares}, {"colours", colours}}));
}

void Page::add_table(const std::vector<std::string>& columns, const std::vector<std::vector<std::string>>& rows,
                     bool is_shaded) {
  auto cells = rows;
  for (auto& row : cells) {
    for (auto& cell : row) cell = shortened(cell);
  }
  add_block(safe_json({{"kind", "table"}, {"columns", columns}, {"rows", cells}, {"shaded", is_shaded}}));
}

void Page::add(const Chart& chart) {
  constexpr std::array styles = {"line", "dashed", "points", "mark", "bars"};
  auto all = Json::array();
  for (const auto& series : chart.series)
    all.push_back({{"label", series.label},
                   {"style", styles[static_cast<int>(series.style)]},
                   {"data", points_of(series)},
                   {"colour", series.colour < 0 ? std::ssize(all) : series.colour}});
  add_block(safe_json({{"kind", "chart"},
                       {"title", chart.title},
                       {"x", chart.x_title},
                       {"y", chart.y_title},
                       {"series", all},
                       {"categories", chart.categories},
                       {"logarithmic", chart.is_logarithmic},
                       {"subtitle", chart.subtitle},
                       {"range", chart.range ? Json(*chart.range) : Json()},
                       {"logarithmicY", chart.has_logarithmic_y},
                       {"stacked", chart.is_stacked},
                       {"small", chart.is_small}}));
}

void Page::add(const Quicklook& quicklook) { add_block(safe_json(block_of(quicklook))); }

void Page::add_card(const std::string& title, const std::vector<Quicklook>& quicklooks,
                    const std::vector<Fact>& facts) {
  auto looks = Json::array();
  for (const auto& look : quicklooks) looks.push_back(block_of(look));
  add_block(safe_json({{"kind", "card"}, {"text", title}, {"quicklooks", looks}, {"facts", block_of(facts)}}));
}

std::string Page::html() const {
  auto palette = Json::array();
  for (Index number = 0; number < palette_size; ++number) palette.push_back(palette_colour(number));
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
      "<script type=\"application/json\" id=\"page\">{{\"title\": {}, \"subtitle\": {}, \"palette\": {}, \"blocks\": "
      "[\n{}{}]}}</script>\n<script>\n{}\n</script>\n<script>\n{}</script>\n</html>\n",
      page_css(), safe_json(title_), safe_json(subtitle_), safe_json(palette), blocks_,
      safe_json({{"kind", "footer"}, {"text", footer}}), chart_js(), page_js());
}

}  // namespace tessera::io
