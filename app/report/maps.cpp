#include "io/export/maps.hpp"

#include <fmt/core.h>

#include "app/report/sections.hpp"

namespace tessera::report {
namespace {

struct Shown {
  const char* dataset;
  const char* heading;
  Index max_planes;
  Index max_side;
};

constexpr std::array<Shown, 6> shown = {{{"abundances", "Abundances", 24, 284},
                                         {"residual", "Residual", 1, 284},
                                         {"abundance_sum", "Sum of the abundances", 1, 284},
                                         {"cube", "Best bands", 4, 284},
                                         {"disparity", "Disparity, in pixels", 4, 640},
                                         {"depth", "Depth, in metres", 2, 640}}};

/// Every so-manyth pixel, so that only those lines are read.
std::pair<std::vector<float>, ImageSize> thinned(const io::MapStack& maps, Index plane, Index max_side) {
  const Index step = divide_up(std::max(maps.lines, maps.samples), max_side);
  std::vector<float> line(maps.samples);
  std::vector<float> values;
  for (Index y = 0; y < maps.lines; y += step) {
    maps.read(plane, {y, 1}, line.data());
    for (Index x = 0; x < maps.samples; x += step) values.push_back(line[x]);
  }
  return {values, {divide_up(maps.lines, step), divide_up(maps.samples, step)}};
}

}  // namespace

void add_maps(io::Page& page, const io::StoredResult& result) {
  const auto names = io::map_names(result);
  for (const auto& [dataset, heading, max_planes, max_side] : shown) {
    if (std::ranges::count(names, dataset) == 0) continue;
    const auto maps = stored_maps(result, dataset);
    const Index planes = std::ssize(maps.names);
    const Index count = std::min(planes, max_planes);
    page.add_heading(count < planes ? fmt::format("{} ({} of {})", heading, count, planes) : heading);
    const bool is_sequence = result.has("frame");
    for (Index i = 0; i < count; ++i) {
      const Index plane = is_sequence ? i * (planes - 1) / std::max<Index>(1, count - 1) : i;
      const auto [values, size] = thinned(maps, plane, max_side);
      const auto range = dataset == shown.front().dataset ? io::ValueRange{0, 1} : io::display_range(values);
      page.add({maps.names[plane], io::in_colours(values, size, range), range, {maps.lines, maps.samples}});
    }
  }
}

}  // namespace tessera::report
