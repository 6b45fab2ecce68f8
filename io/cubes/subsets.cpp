#include "io/cubes/subsets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/image.hpp"
#include "base/text.hpp"
#include "io/file_format.hpp"
#include "io/hdf5/reader.hpp"
#include "io/matlab/reader.hpp"
#include "io/result/format_version.hpp"

namespace tessera::io {
namespace {

ArrayInfo choose_mask(const Path& path, const std::vector<ArrayInfo>& arrays, const std::string& variable) {
  auto candidates = arrays;
  std::erase_if(candidates, [](const ArrayInfo& array) {
    return !array.type || array.shape.size() != 2 || std::ranges::min(array.shape) < 2 ||
           array.size() > max_image_pixels;
  });
  return with_prefix(
      path, [&] { return choose_array(arrays, candidates, variable, "the mask", "choose one as FILE:VARIABLE"); });
}

Cube mask_in_matrix(const std::vector<double>& values, const ArrayInfo& array, bool by_columns) {
  Cube cube;
  cube.layout = {array.shape[0], array.shape[1], 1, SampleType::uint8};
  const auto bytes = std::make_shared<std::vector<std::byte>>(values.size());
  for (Index i = 0; i < std::ssize(values); ++i) {
    const double value = values[by_columns ? i % array.shape[1] * array.shape[0] + i / array.shape[1] : i];
    (*bytes)[i] = static_cast<std::byte>(std::abs(value) > 0);
  }
  cube.read = [bytes, samples = array.shape[1]](LineRange lines, std::byte* to) {
    std::copy_n(bytes->begin() + lines.first * samples, lines.count * samples, to);
  };
  return cube;
}

template <class Sample>
bool can_hold(double value) {
  using Limits = std::numeric_limits<Sample>;
  return Limits::has_quiet_NaN || (value == std::trunc(value) && value >= static_cast<double>(Limits::lowest()) &&
                                   value <= static_cast<double>(Limits::max()));
}

/// Gives a cube of integers a type that has NaN and still holds each of them.
template <class Sample, class Wide>
void widen_type(Cube& cube) {
  cube.read = [read = cube.read, per_line = cube.layout.samples * cube.layout.bands](LineRange lines,
                                                                                     std::byte* samples) {
    std::vector<Sample> stored(lines.count * per_line);
    read(lines, reinterpret_cast<std::byte*>(stored.data()));
    std::ranges::transform(stored, reinterpret_cast<Wide*>(samples),
                           [](Sample value) { return static_cast<Wide>(value); });
  };
  cube.layout.type = sizeof(Wide) == 4 ? SampleType::float32 : SampleType::float64;
}

}  // namespace

std::optional<PixelWindow> parse_window(const std::vector<std::string>& words) {
  if (words.empty()) return std::nullopt;
  std::vector<Index> numbers;
  for (const auto& word : words) {
    for (const auto part : split(word, ' ')) numbers.push_back(parse_integer(part).value_or(-1));
  }
  if (numbers.size() != 4 || std::min(numbers[0], numbers[1]) < 0 || std::min(numbers[2], numbers[3]) < 1) {
    throw InputError("--window: takes X,Y,WIDTH,HEIGHT: the first sample and line, from 0, and how many of each");
  }
  return PixelWindow{numbers[0], numbers[1], numbers[2], numbers[3]};
}

std::pair<double, double> parse_wavelength_range(std::string word) {
  // A range that was copied from a paper has an en dash.
  if (const auto dash = word.find("–"); dash != std::string::npos)
    word = fmt::format("{}-{}", word.substr(0, dash), word.substr(dash + std::string_view("–").size()));
  const auto ends = split(word, '-');
  const auto least = parse_real(trim(ends.front()));
  const auto most = parse_real(trim(ends.back()));
  if (ends.size() != 2 || !least || !most || !(*least <= *most)) {
    throw InputError(fmt::format("--exclude-wavelengths: '{}' is not a range of nanometres, such as 1340-1460", word));
  }
  const auto range = in_nanometres({*least, *most});
  return {range[0], range[1]};
}

std::vector<double> read_band(const Cube& cube, LineRange lines, Index band) {
  const auto& layout = cube.layout;
  std::vector<std::byte> stored(lines.count * layout.line_bytes());
  cube.read(lines, stored.data());
  std::vector<double> values(lines.count * layout.samples);
  with_sample_type(layout.type, [&]<class Sample>(Sample) {
    for (Index i = 0; i < std::ssize(values); ++i) {
      values[i] = static_cast<double>(
          reinterpret_cast<const Sample*>(stored.data())[layout.offset(i / layout.samples, i % layout.samples, band)]);
    }
  });
  std::ranges::replace(values, cube.no_data, NAN);
  return values;
}

void cut_window(CubeFile& file, const PixelWindow& window) {
  auto& cube = file.cube;
  const auto whole = cube.layout;
  if (window.samples > whole.samples - window.first_sample || window.lines > whole.lines - window.first_line) {
    throw InputError(fmt::format("{}: the window reaches beyond its {} samples and {} lines", cube.name, whole.samples,
                                 whole.lines));
  }
  cube.layout.samples = window.samples;
  cube.layout.lines = window.lines;
  cube.preloaded = nullptr;
  cube.read = [read = cube.read, whole, window, step = cube.lines_per_read](LineRange lines, std::byte* samples) {
    const Index runs = whole.bands_last ? 1 : whole.bands;
    const Index pixel_bytes = whole.line_bytes() / whole.samples / runs;
    std::vector<std::byte> stored;
    for (Index done = 0; done < lines.count; done += step) {
      const Index count = std::min(step, lines.count - done);
      stored.resize(count * whole.line_bytes());
      read({window.first_line + lines.first + done, count}, stored.data());
      for (Index run = 0; run < count * runs; ++run) {
        samples = std::copy_n(&stored[(run * whole.samples + window.first_sample) * pixel_bytes],
                              window.samples * pixel_bytes, samples);
      }
    }
  };
  if (file.place)
    file.place = file.place->from(static_cast<double>(window.first_sample), static_cast<double>(window.first_line));
  if (!file.lookup) return;
  file.lookup->read = [read = file.lookup->read, window](bool of_lines) {
    auto positions = read(of_lines);
    for (float& position : positions) {
      position -= static_cast<float>(of_lines ? window.first_line : window.first_sample);
      if (position < 0 || position >= static_cast<float>(of_lines ? window.lines : window.samples)) position = NAN;
    }
    return positions;
  };
}

Cube open_mask(const Path& path, const std::string& variable) {
  Cube mask;
  if (const auto format = format_of(path); format == FileFormat::matlab) {
    const MatlabReader reader(path);
    const auto array = choose_mask(path, reader.arrays(), variable);
    mask = mask_in_matrix(reader.read_numbers(array), array, true);
  } else if (format == FileFormat::hdf5) {
    const Hdf5Reader reader(path);
    refuse_newer_format(reader, path);
    const auto array = choose_mask(path, reader.datasets(), variable);
    mask = mask_in_matrix(reader.read_numbers(array.name), array, false);
  } else {
    mask = open_cube({.path = path}).cube;
  }
  mask.name = path;
  return mask;
}

void apply_mask(Cube& cube, const Cube& mask) {
  if (mask.layout.bands != 1 || mask.layout.lines != cube.layout.lines || mask.layout.samples != cube.layout.samples) {
    throw InputError(fmt::format("{}: is {} lines x {} samples x {} bands, but a mask for {} must be {} x {} x 1",
                                 mask.name, mask.layout.lines, mask.layout.samples, mask.layout.bands, cube.name,
                                 cube.layout.lines, cube.layout.samples));
  }
  with_sample_type(cube.layout.type, [&]<class Sample>(Sample) {
    if (!can_hold<Sample>(cube.no_data))
      widen_type<Sample, std::conditional_t<sizeof(Sample) <= 2, float, double>>(cube);
  });
  cube.preloaded = nullptr;
  cube.read = [read = cube.read, mask, layout = cube.layout, no_data = cube.no_data](LineRange lines,
                                                                                     std::byte* samples) {
    read(lines, samples);
    const auto keeps = read_band(mask, lines, 0);
    with_sample_type(layout.type, [&]<class Sample>(Sample) {
      for (Index pixel = 0; pixel < std::ssize(keeps); ++pixel) {
        for (Index band = 0; !(std::abs(keeps[pixel]) > 0) && band < layout.bands; ++band) {
          reinterpret_cast<Sample*>(samples)[layout.offset(pixel / layout.samples, pixel % layout.samples, band)] =
              static_cast<Sample>(no_data);
        }
      }
    });
  };
}

void flag_wavelengths(Cube& cube, double min_nm, double max_nm) {
  const auto wavelengths = in_nanometres(cube.wavelengths);
  for (Index band = 0; band < std::ssize(wavelengths); ++band) {
    if (wavelengths[band] < min_nm || wavelengths[band] > max_nm) continue;
    const auto place = std::ranges::lower_bound(cube.flagged_bands, band);
    if (place == cube.flagged_bands.end() || *place != band) cube.flagged_bands.insert(place, band);
  }
}

}  // namespace tessera::io
