#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "app/export/boxes.hpp"
#include "app/report/sections.hpp"
#include "base/matrix.hpp"
#include "base/text.hpp"

namespace tessera::report {
namespace {

constexpr Index large_side = 640;
constexpr Index small_side = 320;
constexpr Index thumbnail_side = 200;

/// Every `step`-th pixel of every `step`-th line, so that no side is longer than `side`.
std::pair<std::vector<float>, ImageSize> thinned(const io::MapStack& maps, Index plane, Index side) {
  const Index step = divide_up(std::max(maps.lines, maps.samples), side);
  // A call to HDF5 takes as long as copying about so many values, so it pays to skip lines only in a large map.
  constexpr Index values_per_call = 1 << 14;
  const Index lines_per_read = step * maps.samples > values_per_call ? 1 : 32 * step;
  std::vector<float> strip(lines_per_read * maps.samples);
  std::vector<float> values;
  for (Index y = 0; y < maps.lines; y += step) {
    if (y % lines_per_read == 0) maps.read(plane, {y, std::min(lines_per_read, maps.lines - y)}, strip.data());
    for (Index x = 0; x < maps.samples; x += step) values.push_back(strip[y % lines_per_read * maps.samples + x]);
  }
  return {values, {divide_up(maps.lines, step), divide_up(maps.samples, step)}};
}

io::Quicklook map_quicklook(const ResultView& result, const Dataset& map, const io::MapStack& maps, Index plane,
                            Index side, std::optional<io::ValueRange> common = {}) {
  const auto [values, size] = thinned(maps, plane, side);
  io::Quicklook look{map.dimensions.size() == 2 ? map.title : maps.names[plane], {}, {}, {maps.lines, maps.samples}};
  if (!map.indexes.empty()) {
    const auto names = result.labels(map.indexes).names;
    for (Index i = 0; i < std::ssize(names) && std::ssize(look.legend) < io::palette_size; ++i) {
      if (std::ranges::count(values, static_cast<float>(i)) > 0) look.legend.push_back({names[i], "", i});
    }
    look.image = io::in_palette(values, size);
    return look;
  }
  look.range = common ? *common : io::display_range(values, map.range);
  look.units = map.units;
  if (const auto amend = result.presentation.amend_map) amend(result, map, plane, look);
  look.image = io::in_colours(values, size, *look.range);
  return look;
}

/// Which plane of the fractions is the largest at each pixel. The legend begins with the commonest.
io::Quicklook dominant_planes(const io::MapStack& fractions, Index side) {
  std::vector<float> largest;
  std::vector<float> winners;
  ImageSize size;
  for (Index plane = 0; plane < std::ssize(fractions.names); ++plane) {
    std::vector<float> values;
    std::tie(values, size) = thinned(fractions, plane, side);
    largest.resize(values.size());
    winners.resize(values.size(), NAN);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] > largest[i]) std::tie(largest[i], winners[i]) = std::pair(values[i], static_cast<float>(plane));
    }
  }
  std::vector<Index> wins(fractions.names.size());
  for (const float winner : winners) {
    if (!std::isnan(winner)) ++wins[std::lround(winner)];
  }
  io::Quicklook look{"Dominant material", io::in_palette(winners, size), {}, {fractions.lines, fractions.samples}};
  auto order = first_indices(std::ssize(wins));
  std::ranges::stable_sort(order, std::greater{}, [&](Index plane) { return wins[plane]; });
  for (const Index plane : order) {
    if (wins[plane] > 0 && std::ssize(look.legend) < io::palette_size)
      look.legend.push_back({fractions.names[plane], "", plane});
  }
  return look;
}

/// From the summary, or for a result that has none there, from a sample of the pixels.
std::vector<Cover> cover_of(const ResultView& result, const io::MapStack& fractions) {
  auto cover = cover_in(result.json_attribute("summary"));
  if (cover.size() == fractions.names.size()) return cover;
  cover.clear();
  for (Index plane = 0; plane < std::ssize(fractions.names); ++plane) {
    auto values = thinned(fractions, plane, large_side).first;
    std::erase_if(values, [](float value) { return std::isnan(value); });
    const double sum = std::reduce(values.begin(), values.end(), 0.0);
    cover.push_back({"", plane, values.empty() ? 0 : sum / static_cast<double>(values.size()), {}});
  }
  std::ranges::stable_sort(cover, std::greater{}, &Cover::mean);
  return cover;
}

void add_cover(io::Page& page, const std::vector<Cover>& cover, const std::vector<std::string>& names) {
  const bool has_areas = cover.front().area_m2.has_value();
  const bool in_km2 = cover.front().area_m2.value_or(0) >= 1e6;
  std::vector<std::vector<std::string>> rows;
  std::vector<double> shares;
  std::vector<Index> colours;
  for (const auto& [name, plane, mean, area_m2] : cover) {
    auto& row = rows.emplace_back(std::vector{names[plane], fmt::format("{:.1f}%", 100 * mean)});
    if (has_areas) row.push_back(io::shown_number(area_m2.value_or(NAN) / (in_km2 ? 1e6 : 1)));
    shares.push_back(mean / cover.front().mean);
    colours.push_back(plane);
  }
  std::vector<std::string> headings = {"material", "mean cover"};
  if (has_areas) headings.emplace_back(in_km2 ? "area (km²)" : "area (m²)");
  page.add_heading("Cover", "The mean of each material's fraction, over the pixels that have one");
  page.add_shares(headings, rows, shares, colours);
}

void add_stack(io::Page& page, const ResultView& result, const Dataset& map, const std::vector<Cover>& cover) {
  const auto maps = result.maps(map.name);
  const bool is_sequence = map.dimensions.front() == "frame";
  const Index planes = std::ssize(maps.names);
  const Index count = std::min<Index>(planes, is_sequence || !maps.wavelengths_nm.empty() ? 4 : 24);
  const bool is_small = !is_sequence && count > 2;
  page.add_heading(count < planes ? fmt::format("{} ({} of {})", map.title, count, planes) : map.title,
                   capitalised(map.long_name) + (cover.empty() ? "" : "; the largest cover first"));
  const auto common = is_sequence ? std::optional(display_range(maps, map.range)) : std::nullopt;
  for (Index i = 0; i < count; ++i) {
    const Index plane = is_sequence     ? i * (planes - 1) / std::max<Index>(1, count - 1)
                        : cover.empty() ? i
                                        : cover[i].plane;
    auto look = map_quicklook(result, map, maps, plane, is_small ? small_side : large_side, common);
    if (!cover.empty()) look.caption += fmt::format(" ({:.1f}%)", 100 * cover[i].mean);
    look.is_small = is_small;
    page.add(look);
  }
}

io::Quicklook marked_quicklook(ImageReader& reader, const std::string& entry, const MarkedImage& marked, Index side) {
  constexpr std::size_t max_outlines = 20;
  const auto rgb = reader.read(entry, marked.frame);
  io::Quicklook look{reader.name(), io::resized(rgb, io::fitted(rgb.layout.size, {side, side})), {}, rgb.layout.size};
  const auto& marks = marked.marks;
  for (const auto& mark : std::span(marks).first(std::min(max_outlines, marks.size())))
    look.outlines.push_back(mark.outline);
  if (marks.size() > max_outlines) look.caption += fmt::format(" (the best {} of {})", max_outlines, marks.size());
  return look;
}

std::vector<Dataset> titled_maps(const ResultView& result) {
  auto maps = result.datasets(Role::map);
  std::erase_if(maps, [](const Dataset& map) { return map.title.empty(); });
  return maps;
}

}  // namespace

std::vector<io::Quicklook> thumbnails(const ResultView& result) {
  std::vector<io::Quicklook> looks;
  const auto maps = titled_maps(result);
  try {
    if (result.presentation.quicklook != nullptr)
      looks.push_back(result.presentation.quicklook(result, thumbnail_side));
    for_each_marked_image(result, [&](const MarkedImage& marked) {
      ImageReader reader;
      looks.push_back(marked_quicklook(reader, result.texts("images")[marked.image], marked, 2 * thumbnail_side));
      looks.back().caption = Path(looks.back().caption).filename();
      return false;
    });
  } catch (const InputError&) {
    // The result's own report says why its input cannot be shown.
  }
  if (maps.empty()) return looks;
  const auto& map = maps.front();
  const auto stack = result.maps(map.name);
  if (!looks.empty()) looks.front().caption = split(looks.front().caption, ':').front();
  looks.push_back(map.name == result.presentation.fractions ? dominant_planes(stack, thumbnail_side)
                                                            : map_quicklook(result, map, stack, 0, thumbnail_side));
  return looks;
}

void add_maps(io::Page& page, const ResultView& result) {
  auto maps = titled_maps(result);
  const auto& presentation = result.presentation;
  std::vector<io::Quicklook> overview;
  std::string absence;
  try {
    if (presentation.quicklook != nullptr && !maps.empty())
      overview.push_back(presentation.quicklook(result, large_side));
  } catch (const InputError& error) {
    absence = fmt::format("There is no quicklook, since the input is not as the job read it: {}", error.what());
  }
  const bool has_fractions = !maps.empty() && maps.front().name == presentation.fractions;
  const auto main = maps.empty() ? io::MapStack() : result.maps(maps.front().name);
  if (has_fractions) {
    overview.push_back(dominant_planes(main, large_side));
  } else if (!overview.empty() && main.names.size() == 1) {
    overview.push_back(map_quicklook(result, maps.front(), main, 0, large_side));
    overview.back().caption = fmt::format("{} ({})", maps.front().title, maps.front().long_name);
    maps.erase(maps.begin());
  }
  if (!overview.empty() || !absence.empty()) page.add_heading("The scene", absence);
  for (const auto& look : overview) page.add(look);
  const auto cover = has_fractions ? cover_of(result, main) : std::vector<Cover>();
  if (has_fractions) add_cover(page, cover, main.names);

  for (const auto& map : maps) {
    if (map.dimensions.size() > 2)
      add_stack(page, result, map, map.name == presentation.fractions ? cover : std::vector<Cover>());
  }
  std::erase_if(maps, [](const Dataset& map) { return map.dimensions.size() > 2; });
  if (!maps.empty()) page.add_heading(main.names.size() > 1 || !overview.empty() ? "Other maps" : "Maps");
  for (const auto& map : maps) {
    // Beside many planes, one large map would stand out more than it deserves.
    const bool is_small = main.names.size() > 2;
    auto look = map_quicklook(result, map, result.maps(map.name), 0, is_small ? small_side : large_side);
    look.is_small = is_small;
    look.caption += fmt::format(" ({})", map.long_name);
    page.add(look);
  }
}

void add_boxes(io::Page& page, const ResultView& result) {
  constexpr Index max_images = 8;
  const auto boxes = result.datasets(Role::boxes);
  if (boxes.empty()) return;
  const auto entries = result.texts("images");
  const Index rows = result.shape(boxes.front().name).at(0);
  page.add_heading(capitalised(result.declared(box_rows(result)).title));
  // The images of rows that are spread evenly over the table.
  ImageReader reader;
  Index rows_passed = 0;
  Index next_shown = 0;
  for_each_marked_image(result, [&](const MarkedImage& marked) {
    if ((rows_passed += std::ssize(marked.marks)) <= next_shown) return true;
    next_shown = round_up(rows_passed, divide_up(rows, max_images));
    try {
      page.add(marked_quicklook(reader, entries[marked.image], marked, large_side));
    } catch (const InputError& error) {
      page.add_warning(fmt::format("Not drawn, since the image is not where the job read it: {}", error.what()));
    }
    return true;
  });
}

}  // namespace tessera::report
