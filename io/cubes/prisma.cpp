#include "io/cubes/prisma.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "io/cubes/array_cube.hpp"
#include "io/cubes/array_lines.hpp"
#include "io/cubes/gains.hpp"
#include "io/cubes/map_info.hpp"

namespace tessera::io {
namespace {

struct PrismaBand {
  double wavelength;
  double width;
  BandOfPart source;
};

double first_or(const std::vector<double>& values, double default_value) {
  return values.empty() ? default_value : values.front();
}

/// Level 2 spreads a range over 16 bits, and level 1 has a divisor and an offset.
void set_prisma_gains(const Attributes& root, const std::string& sensor, Cube& cube) {
  const auto number = [&](const std::string& name, double otherwise) {
    return first_or(numbers_in(root, {name}), otherwise);
  };
  cube.scale = 1;
  if (root.contains("L2Scale" + sensor + "Max")) {
    const double least = number("L2Scale" + sensor + "Min", 0);
    set_gains(cube, {(number("L2Scale" + sensor + "Max", 1) - least) / 65535}, {least});
  } else {
    set_gains(cube, {1 / number("ScaleFactor_" + sensor, 1)}, {-number("Offset_" + sensor, 0)});
  }
}

/// Only level 2D is on a map. Its corners are the centres of pixels, in single precision.
std::optional<Georeference> prisma_place(const Attributes& root, const CubeLayout& layout) {
  const auto number = [&](const char* name) { return first_or(numbers_in(root, {name}), NAN); };
  const auto step = [](double distance, Index count) {
    const double exact = distance / static_cast<double>(count - 1);
    return std::abs(exact - std::round(exact)) * static_cast<double>(count) <= 1 ? std::round(exact) : exact;
  };
  const double x = number("Product_ULcorner_easting");
  const double y = number("Product_ULcorner_northing");
  const double across = step(number("Product_LRcorner_easting") - x, layout.samples);
  const double down = step(number("Product_LRcorner_northing") - y, layout.lines);
  if (!std::isfinite(across + down + number("Epsg_Code")) || across * down == 0) return std::nullopt;
  return Georeference{{x, across, 0, y, 0, down}, wkt_of_epsg(number("Epsg_Code"))}.from(-0.5, -0.5);
}

}  // namespace

std::optional<CubeFile> open_prisma(const ArrayFile& file, const std::string& variable) {
  auto cubes = file.arrays;
  std::erase_if(cubes, [&](const ArrayInfo& array) {
    return !array.type || array.shape.size() != 3 ||
           !(array.name.ends_with("/VNIR_Cube") || array.name.ends_with("/SWIR_Cube")) ||
           !(variable.empty() || array.name == variable || array.name.ends_with("/" + variable));
  });
  // Level 1 also has cubes that are not co-registered, in PRS_L1_HRC.
  const auto is_registered = [](const ArrayInfo& array) { return array.name.find("_HCO/") != std::string::npos; };
  if (std::ranges::any_of(cubes, is_registered)) std::erase_if(cubes, std::not_fn(is_registered));
  if (cubes.empty() || cubes.size() > 2) return std::nullopt;

  const auto root = file.attributes("/");
  std::vector<CubeFile> parts;
  std::vector<PrismaBand> bands;
  for (const auto& array : cubes) {
    const std::string sensor = array.name.ends_with("VNIR_Cube") ? "Vnir" : "Swir";
    const auto centres = numbers_in(root, {"List_Cw_" + sensor});
    if (std::ssize(centres) != array.shape[1]) return std::nullopt;
    auto widths = numbers_in(root, {"List_Fwhm_" + sensor});
    auto acquired = numbers_in(root, {"List_Cw_" + sensor + "_Flags"});
    widths.resize(centres.size(), 0);
    acquired.resize(centres.size(), 1);
    for (Index band = 0; band < std::ssize(centres); ++band) {
      if (centres[band] > 0 && acquired[band] != 0)
        bands.push_back({centres[band], widths[band], {parts.size(), band}});
    }
    auto& part = parts.emplace_back(open_array(file, with_axes(file, array, {.line = 0, .sample = 2, .band = 1})));
    with_prefix(file.path, [&] { set_prisma_gains(root, sensor, part.cube); });
  }
  std::ranges::stable_sort(bands, {}, &PrismaBand::wavelength);
  std::vector<BandOfPart> sources;
  std::vector<double> wavelengths;
  std::vector<double> widths;
  for (const auto& band : bands) {
    sources.push_back(band.source);
    wavelengths.push_back(band.wavelength);
    widths.push_back(band.width);
  }
  auto cube = with_prefix(file.path, [&] { return join_bands(parts, sources); });
  if (parts.size() == 2) cube.variable = fmt::format("{}/VNIR_Cube and SWIR_Cube", group_of(cube.variable));
  set_wavelengths(cube, wavelengths, "nm", widths);
  if (cubes.front().name.find("L2D") != std::string::npos) cube.place = prisma_place(root, cube.cube.layout);
  return cube;
}

}  // namespace tessera::io
