#include "hsi/regions/ground.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/text.hpp"

namespace tessera::hsi {

std::vector<GridPoint> cells_of_peaks(std::span<const Region> regions, std::span<const float> lines,
                                      std::span<const float> samples, Index grid_samples) {
  constexpr Index reach = 2;
  // For each line, the sample and number of the regions whose peak is within reach.
  std::vector<std::vector<std::pair<Index, Index>>> near;
  for (Index number = 0; number < std::ssize(regions); ++number) {
    const auto& region = regions[number];
    near.resize(std::max(std::ssize(near), region.line + reach + 1));
    for (Index line = std::max<Index>(region.line - reach, 0); line <= region.line + reach; ++line)
      near[line].emplace_back(region.sample, number);
  }
  for (auto& peaks : near) std::sort(peaks.begin(), peaks.end());

  std::vector<GridPoint> cells(regions.size(), {NAN, NAN});
  std::vector<double> distances(regions.size(), HUGE_VAL);
  for (Index cell = 0; cell < std::ssize(lines); ++cell) {
    if (!(lines[cell] >= 0 && lines[cell] < static_cast<float>(near.size()) && samples[cell] >= 0)) continue;
    const auto line = static_cast<Index>(lines[cell]);
    const auto& peaks = near[line];
    const auto sample = static_cast<Index>(std::min(samples[cell], 0x1p40F));
    auto peak = std::lower_bound(peaks.begin(), peaks.end(), std::pair{sample - reach, Index{0}});
    for (; peak != peaks.end() && peak->first <= sample + reach; ++peak) {
      const double distance = std::hypot(peak->first - sample, regions[peak->second].line - line);
      if (distance >= distances[peak->second]) continue;
      distances[peak->second] = distance;
      const Index row = cell / grid_samples;
      cells[peak->second] = {static_cast<double>(cell % grid_samples) + 0.5, static_cast<double>(row) + 0.5};
    }
  }
  return cells;
}

double cell_area_m2(const Georeference& grid, double northing) {
  const auto& to = grid.transform;
  const double area = std::abs(to[1] * to[5] - to[2] * to[4]);
  constexpr double equator_m = 6378137;
  if (grid.wkt.starts_with("GEOG")) {
    // The product of WGS 84's two radii of curvature.
    constexpr double radian = std::numbers::pi / 180;
    constexpr double eccentricity2 = 0.00669437999014;
    const double bulge = 1 - eccentricity2 * std::pow(std::sin(northing * radian), 2);
    return area * std::pow(radian * equator_m / bulge, 2) * (1 - eccentricity2) * std::cos(northing * radian);
  }
  // The last unit in a projection's text is that of its axes: UNIT["US survey foot",0.3048006].
  const auto name_end = grid.wkt.find("\",", grid.wkt.rfind("UNIT[\""));
  if (name_end == std::string::npos) return NAN;
  const auto rest = std::string_view(grid.wkt).substr(name_end + 2);
  const double unit_m = parse_real(trim(rest.substr(0, rest.find_first_of(",]")))).value_or(NAN);
  // Web Mercator is the one common projection whose metres are far from those on the ground.
  const bool is_web_mercator =
      grid.wkt.find("Pseudo-Mercator") != std::string::npos || grid.wkt.find("Web_Mercator") != std::string::npos;
  return area * std::pow(is_web_mercator ? 1 / std::cosh(northing / equator_m) : unit_m, 2);
}

}  // namespace tessera::hsi
