#include "io/cubes/cube_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/cubes/envi.hpp"
#include "io/cubes/hdf5_cube.hpp"
#include "io/cubes/map_info.hpp"
#include "io/cubes/matlab_cube.hpp"
#include "io/file_format.hpp"
#include "io/rasters/raster.hpp"

namespace tessera::io {
namespace {

CubeFile open_by_format(const CubeRequest& request) {
  switch (format_of(request.path)) {
    case FileFormat::matlab: return open_matlab_cube(request);
    case FileFormat::hdf5: return open_hdf5_cube(request);
    case FileFormat::envi: return open_envi(request.path);
    case FileFormat::raster: return open_raster(request.path);
    case FileFormat::text: break;
  }
  throw InputError(fmt::format("{}: is a text table, not a cube", request.path.string()));
}

/// Nanometres = factor * value, or for a negative factor, -factor / value.
std::optional<double> factor_to_nanometres(const std::string& units) {
  static const std::map<std::string, double> factors = {
      {"nm", 1},           {"nanometer", 1},    {"nanometre", 1},    {"um", 1e3},          {"µm", 1e3},
      {"μm", 1e3},         {"micron", 1e3},     {"micrometer", 1e3}, {"micrometre", 1e3},  {"mm", 1e6},
      {"millimeter", 1e6}, {"millimetre", 1e6}, {"cm", 1e7},         {"centimeter", 1e7},  {"centimetre", 1e7},
      {"m", 1e9},          {"meter", 1e9},      {"metre", 1e9},      {"angstrom", 0.1},    {"wavenumber", -1e7},
      {"cm-1", -1e7},      {"1/cm", -1e7},      {"ghz", -299792458}, {"mhz", -299792458e3}};
  auto word = lower_case(trim(units));
  if (word.ends_with('s')) word.pop_back();
  const auto found = factors.find(word);
  return found == factors.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

CubeFile open_cube(const CubeRequest& request) {
  auto file = open_by_format(request);
  auto& cube = file.cube;
  cube.name = request.path;
  if (request.scale) cube.scale = *request.scale;
  if (!(cube.scale > 0) || !std::isfinite(cube.scale)) {
    throw InputError(
        fmt::format("{}: its scale factor is {}; give a positive one with --scale", cube.name, cube.scale));
  }
  // A header spells the no-data value in decimal, and the samples hold the nearest float.
  if (cube.layout.type == SampleType::float32) {
    constexpr double largest = std::numeric_limits<float>::max();
    const bool is_largest = std::abs(std::abs(cube.no_data) / largest - 1) < 1e-4;
    cube.no_data = is_largest ? std::copysign(largest, cube.no_data) : static_cast<float>(cube.no_data);
  }
  if (sample_bytes(cube.layout.type) <= 2) cube.has_small_integers = true;
  return file;
}

std::vector<Path> cube_files(const Path& path) {
  if (format_by_extension(path)) return {path};
  auto files = envi_companions(path);
  files.insert(files.begin(), path);
  return files;
}

void check_limits(const CubeLayout& layout) {
  const auto size = fmt::format("{} lines x {} samples x {} bands", layout.lines, layout.samples, layout.bands);
  if (std::min({layout.lines, layout.samples, layout.bands}) < 1) throw InputError(size + " is an empty size");
  const auto too_large = [&](const std::string& limit) {
    return InputError(fmt::format("{} is too large a size: the limit is {}", size, limit));
  };
  if (layout.bands > max_bands) throw too_large(fmt::format("{} bands", max_bands));
  if (layout.lines > max_pixels / layout.samples) throw too_large(fmt::format("{} pixels", max_pixels));
  if (layout.line_bytes() > max_line_bytes) throw too_large("1 GiB a line");
}

void set_wavelengths(CubeFile& file, std::vector<double> values, const std::string& units) {
  if (std::ssize(values) != file.cube.layout.bands) {
    file.warnings.push_back(fmt::format("the file lists {} wavelengths for {} bands, so they are left out",
                                        values.size(), file.cube.layout.bands));
    return;
  }
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) return;
  if (const auto factor = factor_to_nanometres(units)) {
    for (double& value : values) value = *factor > 0 ? *factor * value : -*factor / value;
    file.cube.wavelength_units = "nm";
  }
  file.cube.wavelengths = std::move(values);
}

std::vector<double> in_nanometres(std::vector<double> wavelengths) {
  if (std::ranges::any_of(wavelengths, [](double value) { return value >= 100; })) return wavelengths;
  for (double& value : wavelengths) value *= 1e3;
  return wavelengths;
}

void set_map_info(CubeFile& file, const std::string& map_info, const std::string& wkt) try {
  file.place = parse_map_info(map_info, wkt);
  if (file.place->wkt.empty() && !lower_case(trim(map_info)).starts_with("arbitrary")) {
    file.warnings.emplace_back("the projection in 'map info' is not kept; add a 'coordinate system string'");
  }
} catch (const InputError& error) {
  file.warnings.push_back(std::string(error.what()) + ", so the cube has no place on a map");
}

bool names_wavelengths(const std::string& name) {
  const auto word = lower_case(trim(name.substr(name.starts_with('/') ? name.rfind('/') + 1 : 0)));
  const auto starts = [&](const char* start) { return word.starts_with(start); };
  return std::ranges::any_of(std::array{"wavelen", "wave len", "wavenum", "lambda", "wvl"}, starts) ||
         std::ranges::count(std::array{"wl", "wave", "wav"}, word) > 0 ||
         factor_to_nanometres(word).value_or(1e9) <= 1e3;
}

}  // namespace tessera::io
