#include "jobs/band_wavelengths.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace tessera {
namespace {

/// The first and the last of each run of consecutive bands.
std::vector<Index> run_ends(std::span<const Index> bands) {
  std::vector<Index> ends;
  for (const Index band : bands) {
    if (ends.empty() || band != ends.back() + 1) ends.insert(ends.end(), {band, band});
    ends.back() = band;
  }
  return ends;
}

std::string in_brackets(double first_nm, double last_nm) {
  return first_nm == last_nm ? fmt::format(" ({:.0f} nm)", first_nm)
                             : fmt::format(" ({:.0f}-{:.0f} nm)", first_nm, last_nm);
}

}  // namespace

std::vector<double> wavelengths_nm(const Cube& cube, std::span<const Index> bands) {
  const auto all = in_nanometres(cube.wavelengths);
  if (all.empty() || !std::ranges::all_of(all, [](double nm) { return std::isfinite(nm); })) return {};
  std::vector<double> chosen;
  // Rounded, since those that a file holds in single precision would show as 1340.0999755859375.
  for (const Index band : bands) chosen.push_back(std::round(100 * all.at(band)) / 100);
  return chosen;
}

std::vector<double> wavelengths_of_runs_nm(const Cube& cube, std::span<const Index> bands) {
  return wavelengths_nm(cube, run_ends(bands));
}

void set_wavelength_range(Json& summary, const Cube& cube, std::span<const Index> used) {
  const auto known = wavelengths_nm(cube, used);
  if (!known.empty()) summary["wavelength_range_nm"] = {std::ranges::min(known), std::ranges::max(known)};
}

void set_dropped(Json& summary, const std::string& cause, const Cube& cube, const std::vector<Index>& bands) {
  summary["dropped_because"][cause] = bands;
  if (const auto ends = wavelengths_of_runs_nm(cube, bands); !ends.empty()) {
    summary["dropped_wavelengths_nm"][cause] = ends;
  } else if (summary.contains("dropped_wavelengths_nm")) {
    summary["dropped_wavelengths_nm"].erase(cause);
  }
}

std::string describe_bands(std::span<const Index> bands, std::span<const double> run_ends_nm) {
  const auto ends = run_ends(bands);
  std::string text;
  for (std::size_t i = 0; i < ends.size(); i += 2) {
    text += fmt::format("{}{}", i == 0 ? "" : ", ", ends[i]);
    if (ends[i + 1] > ends[i]) text += fmt::format("-{}", ends[i + 1]);
    if (run_ends_nm.size() == ends.size()) text += in_brackets(run_ends_nm[i], run_ends_nm[i + 1]);
  }
  return text;
}

std::string describe_wavelength_range(const Json& summary) {
  const auto range = summary.value("wavelength_range_nm", std::vector<double>{});
  return range.empty() ? "" : in_brackets(range.front(), range.back());
}

}  // namespace tessera
