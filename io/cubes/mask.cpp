#include "io/cubes/mask.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/image.hpp"
#include "base/text.hpp"
#include "io/cubes/array_cube.hpp"
#include "io/cubes/array_places.hpp"
#include "io/cubes/column_major.hpp"
#include "io/cubes/subsets.hpp"
#include "io/cubes/validity.hpp"
#include "io/file_format.hpp"
#include "io/hdf5/arrays.hpp"
#include "io/matlab/reader.hpp"
#include "io/rasters/raster.hpp"

namespace tessera::io {
namespace {

ArrayInfo choose_mask(const CubeRequest& mask, const std::vector<ArrayInfo>& arrays, const CubeLayout& cube) {
  auto candidates = arrays;
  std::erase_if(candidates, [](const ArrayInfo& array) {
    const auto long_axes = std::ranges::count_if(array.shape, [](Index extent) { return extent > 1; });
    return !array.type || long_axes != 2 || array.size() > max_image_pixels;
  });
  const auto narrow = [&](const auto& keeps) {
    if (mask.variable.empty() && std::ranges::any_of(candidates, keeps)) std::erase_if(candidates, std::not_fn(keeps));
  };
  narrow([&](const ArrayInfo& array) { return array.size() == static_cast<double>(cube.pixels()); });
  return with_prefix(mask.path, [&] {
    return choose_array(arrays, candidates, mask.variable, "the mask", "choose one as FILE:VARIABLE");
  });
}

CubeFile open_mask(const CubeRequest& request, const CubeLayout& cube) {
  const auto format = format_of(request.path);
  CubeFile mask;
  if (format == FileFormat::matlab) {
    const MatlabReader reader(request.path);
    const auto array = choose_mask(request, reader.arrays(), cube);
    auto box = array;
    std::erase(box.shape, 1);
    box.shape.push_back(1);
    const auto stored = box_as_cube(box, 2);
    mask.cube.layout = stored.layout();
    const auto read = [&](Index /*first*/, Index /*count*/, void* values) {
      reader.read_slices(array, 0, array.shape.back(), values);
    };
    unpack_column_major(mask.cube, stored, read, request);
  } else if (format == FileFormat::hdf5 || format == FileFormat::arrays) {
    const auto file = format == FileFormat::hdf5 ? open_hdf5_arrays(request.path) : open_gdal_arrays(request.path);
    auto array = as_single_band(file, choose_mask(request, file.arrays, cube)).value();
    // In a mask of bytes 255 means "keep", though it is netCDF's default fill.
    if (sample_bytes(array.layout.type) == 1) array.storage.unwritten.reset();
    mask = open_array(file, array);
    read_array_place(file, array, mask);
    mark_invalid(mask.cube, mask.validity);
  } else {
    mask = open_cube(request);
  }
  return mask;
}

/// Whether each corner of the mask, or of the mask turned upside down, lies within half a pixel of the cube's.
bool has_same_corners(const Georeference& cube, const Georeference& mask, const CubeLayout& layout, bool is_flipped) {
  const auto& grid = cube.transform;
  const double half_pixel = std::min(std::hypot(grid[1], grid[4]), std::hypot(grid[2], grid[5])) / 2;
  const auto lines = static_cast<double>(layout.lines);
  for (const double line : {0.0, lines}) {
    for (const double sample : {0.0, static_cast<double>(layout.samples)}) {
      const auto own = cube.from(sample, line).transform;
      const auto other = mask.from(sample, is_flipped ? lines - line : line).transform;
      const auto [x, y] = reproject({other[0], other[3]}, mask.wkt, cube.wkt);
      if (!(std::max(std::abs(x - own[0]), std::abs(y - own[3])) <= 1.001 * half_pixel)) return false;
    }
  }
  return true;
}

std::string describe_place(const Georeference& place) {
  const auto names = split(place.wkt, '"');
  return fmt::format("{}, {} in {}, with pixels of {}", place.transform[0], place.transform[3],
                     names.size() > 1 ? names[1] : "no projection", std::hypot(place.transform[1], place.transform[4]));
}

}  // namespace

CubeFile mask_for(const CubeFile& file, const CubeRequest& request) {
  const auto& cube = file.cube;
  const auto mask = open_mask(request, cube.layout);
  const auto& own = mask.cube.layout;
  if (own.bands != 1 || own.lines != cube.layout.lines || own.samples != cube.layout.samples) {
    throw InputError(fmt::format("{}: is {} lines x {} samples x {} bands, but a mask for {} must be {} x {} x 1",
                                 request.path.string(), own.lines, own.samples, own.bands, cube.name, cube.layout.lines,
                                 cube.layout.samples));
  }
  // ENVI gives an arbitrary grid from (0, 0) to an image that has no place.
  const auto is_placed = [](const std::optional<Georeference>& place) {
    return place && (!place->wkt.empty() || place->transform[0] != 0);
  };
  const bool is_flipped =
      is_placed(file.place) && is_placed(mask.place) && !has_same_corners(*file.place, *mask.place, own, false);
  if (is_flipped && !has_same_corners(*file.place, *mask.place, own, true)) {
    throw InputError(fmt::format("{}: is a mask of another place: it starts at {}, but {} at {}", request.path.string(),
                                 describe_place(*mask.place), cube.name, describe_place(*file.place)));
  }
  CubeFile bytes;
  bytes.cube.layout = {own.lines, own.samples, 1, SampleType::uint8};
  bytes.cube.read = [band = mask.cube, is_flipped](LineRange lines, std::byte* keeps) {
    const Index samples = band.layout.samples;
    const auto values =
        read_band(band, {is_flipped ? band.layout.lines - lines.first - lines.count : lines.first, lines.count}, 0);
    for (Index line = 0; line < lines.count; ++line) {
      const double* from = &values[(is_flipped ? lines.count - 1 - line : line) * samples];
      for (Index sample = 0; sample < samples; ++sample) *keeps++ = static_cast<std::byte>(std::abs(from[sample]) > 0);
    }
  };
  return bytes;
}

void apply_mask(CubeFile& file, const CubeRequest& request) {
  mark_invalid(file.cube, {.masks = {mask_for(file, request).cube.read}});
  file.is_raw = false;
}

}  // namespace tessera::io
