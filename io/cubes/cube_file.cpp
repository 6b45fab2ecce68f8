#include "io/cubes/cube_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/matrix.hpp"
#include "io/cubes/array_cube.hpp"
#include "io/cubes/band_axis.hpp"
#include "io/cubes/band_list.hpp"
#include "io/cubes/chunk_cache.hpp"
#include "io/cubes/chunk_grid.hpp"
#include "io/cubes/envi.hpp"
#include "io/cubes/matlab_cube.hpp"
#include "io/cubes/npy.hpp"
#include "io/cubes/validity.hpp"
#include "io/file_format.hpp"
#include "io/hdf5/arrays.hpp"
#include "io/rasters/raster.hpp"

namespace tessera::io {
namespace {

/// `listed_bands` is the length of the user's list of wavelengths, or 0.
CubeFile open_by_format(const CubeRequest& request, Index listed_bands) {
  switch (format_of(request.path)) {
    case FileFormat::matlab: return open_matlab_cube(request, listed_bands);
    case FileFormat::hdf5: return open_array_cube(open_hdf5_arrays(request.path), request, listed_bands);
    case FileFormat::arrays: return open_array_cube(open_gdal_arrays(request.path), request, listed_bands);
    case FileFormat::npy: return open_npy(request, listed_bands);
    case FileFormat::envi: return open_with_header(request);
    case FileFormat::raster: return open_raster(request.path);
    case FileFormat::text: break;
  }
  throw InputError(fmt::format("{}: is a text table, not a cube", request.path.string()));
}

void override_wavelengths(CubeFile& file, BandList list, const Path& source) {
  const Index bands = file.cube.layout.bands;
  if (const auto& kept = file.sensor_bands;
      std::ssize(list.wavelengths) != bands && !kept.empty() && kept.back() < std::ssize(list.wavelengths)) {
    list.wavelengths = select(list.wavelengths, kept);
    if (!list.widths.empty()) list.widths = select(list.widths, kept);
  }
  if (std::ssize(list.wavelengths) != bands) {
    throw InputError(fmt::format("{}: lists {} wavelengths, but {} has {} bands", source.string(),
                                 list.wavelengths.size(), file.cube.name, bands));
  }
  file.cube.wavelengths.clear();
  set_wavelengths(file, std::move(list.wavelengths), list.units, std::move(list.widths));
  if (file.cube.wavelengths.empty())
    throw InputError(fmt::format("{}: its numbers are no wavelengths of bands", source.string()));
}

void override_values(CubeFile& file, const CubeRequest& request) {
  auto& cube = file.cube;
  if (request.scale) {
    cube.scale = *request.scale;
    cube.gains.clear();
    cube.offsets.clear();
  }
  if (!(cube.scale > 0) || !std::isfinite(cube.scale)) {
    throw InputError(
        fmt::format("{}: its scale factor is {}; give a positive one with --scale", cube.name, cube.scale));
  }
  if (file.validity.values.empty()) file.validity.values.push_back({.no_data = {cube.no_data}});
  for (auto& valid : file.validity.values) {
    if (request.no_data) valid.no_data.assign(1, *request.no_data);
    if (request.valid_range) std::tie(valid.min, valid.max) = *request.valid_range;
  }
}

}  // namespace

CubeFile open_cube(const CubeRequest& request) {
  BandList listed;
  if (!request.wavelengths_path.empty())
    listed = read_band_list(request.wavelengths_path, request.wavelengths_variable);
  auto file = open_by_format(request, std::ssize(listed.wavelengths));
  auto& cube = file.cube;
  cube.name = request.path;
  if (const auto shape = request.shape;
      shape && (shape->lines != cube.layout.lines || shape->samples != cube.layout.samples)) {
    throw InputError(fmt::format("{}: is {} lines x {} samples; --shape is for a matrix of bands and pixels", cube.name,
                                 cube.layout.lines, cube.layout.samples));
  }
  if (!listed.wavelengths.empty()) override_wavelengths(file, std::move(listed), request.wavelengths_path);
  override_values(file, request);
  std::ranges::sort(cube.flagged_bands);
  cube.flagged_bands.erase(std::unique(cube.flagged_bands.begin(), cube.flagged_bands.end()), cube.flagged_bands.end());
  file.stored_type = cube.layout.type;
  if (sample_bytes(cube.layout.type) <= 2) cube.has_small_integers = true;
  if (file.chunks && request.chunk_cache) cache_chunks(file, request);
  if (mark_invalid(cube, file.validity)) file.is_raw = false;
  // To sample a compressed cube is to decompress much of it, which waits until it is read.
  const bool can_sample = !request.header_only || !file.chunks || !file.chunks->array.is_compressed;
  if (file.band_axis_is_assumed && can_sample) check_bands_are_last(file);
  if (file.interleave == by_pages) check_pages_are_bands(cube, request.band_axis);
  return file;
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

}  // namespace tessera::io
