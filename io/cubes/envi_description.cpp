#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "io/cubes/envi.hpp"
#include "io/cubes/gains.hpp"

namespace tessera::io {
namespace {

bool says_library(const EnviHeader& header) {
  return lower_case(header.text("file type").value_or("")).find("library") != std::string::npos;
}

/// Each pair starts from the stored values. One leads to radiance, and the other, which wins, to reflectance.
void read_header_gains(const EnviHeader& header, Cube& cube) {
  const auto scale = header.real("reflectance scale factor");
  for (const std::string pair : {"data reflectance ", "data "}) {
    const auto gains = header.reals(pair + "gain values", cube.layout.bands);
    const auto offsets = header.reals(pair + "offset values", cube.layout.bands);
    // Some programs write a pair that they do not use as ones and zeros, or as all zeros.
    const auto are_all = [](const std::vector<double>& values, double value) {
      return std::ranges::count(values, value) == std::ssize(values);
    };
    if ((are_all(gains, 1) || are_all(gains, 0)) && are_all(offsets, 0)) continue;
    // A gain of 0.0001 and a scale factor of 10,000 say one thing twice.
    const auto repeats_scale = [&](double gain) { return std::abs(gain * scale.value_or(1) - 1) < 1e-6; };
    cube.scale = !gains.empty() && std::ranges::all_of(gains, repeats_scale) ? 1 : scale.value_or(1);
    set_gains(cube, gains, offsets);
    return;
  }
  // A raster's own gains already lead to the values.
  if (scale && cube.scale == 1 && cube.gains.empty()) cube.scale = *scale;
}

void read_header_keys(const EnviHeader& header, CubeFile& file) {
  auto& cube = file.cube;
  file.is_library = says_library(header);
  if (const auto no_data = header.real("data ignore value")) {
    cube.no_data = *no_data;
    for (auto& valid : file.validity.values) valid.no_data.insert(valid.no_data.begin(), *no_data);
  }
  if (file.is_library) {
    cube.scale = header.real("reflectance scale factor").value_or(1);
    return;
  }
  read_header_gains(header, cube);
  if (const auto map_info = header.text("map info")) {
    set_map_info(file, *map_info, header.text("coordinate system string").value_or(""),
                 header.text("projection info").value_or(""));
  }
  const auto good = header.reals("bbl", cube.layout.bands);
  if (!good.empty() && std::ssize(good) != cube.layout.bands) {
    throw InputError(fmt::format("'bbl' lists {} bands, but bands = {}", good.size(), cube.layout.bands));
  }
  for (Index band = 0; band < std::ssize(good); ++band) {
    if (good[band] == 0) cube.flagged_bands.push_back(band);
  }
}

}  // namespace

BandList bands_in_header(const EnviHeader& header, const Path& path) {
  BandList list;
  std::vector<std::string> names;
  with_prefix(path, [&] {
    const Index bands = header.integer(says_library(header) ? "samples" : "bands", 0);
    list = {.wavelengths = header.reals("wavelength", bands), .units = header.text("wavelength units").value_or("")};
    try {
      if (list.wavelengths.empty()) names = header.list("band names");
      list.widths = header.reals("fwhm", bands);
    } catch (const InputError&) {
      // A cube does without them, and some cameras write "fwhm = unknown".
    }
  });
  if (lower_case(list.units) == "index") return {};
  if (names.empty()) return list;
  auto named = wavelengths_in_names(names);
  if (!named.wavelengths.empty())
    return {named.wavelengths, list.widths, named.units.empty() ? list.units : named.units};
  // A byte that is not UTF-8 matters only where it stands for the µ of a unit.
  for (auto& name : names) std::ranges::replace(name, is_utf8(name) ? 'u' : '\xB5', 'u');
  if (!wavelengths_in_names(names).wavelengths.empty()) header.require_utf8("band names", path);
  return {};
}

void describe_by_header(const EnviHeader& header, const Path& path, CubeFile& file) {
  with_prefix(path, [&] { read_header_keys(header, file); });
  if (file.is_library) return;
  auto [wavelengths, widths, units] = bands_in_header(header, path);
  if (!wavelengths.empty()) set_wavelengths(file, std::move(wavelengths), units, std::move(widths));
}

}  // namespace tessera::io
