#include "io/cubes/subsets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tessera::io {
namespace {

/// The words, with any that blanks part.
std::vector<std::string> single_words(const std::vector<std::string>& words) {
  std::vector<std::string> parts;
  for (const auto& word : words) {
    for (const auto part : split(word, ' ')) parts.emplace_back(part);
  }
  std::erase(parts, "");
  return parts;
}

/// -1 for what is no whole number.
std::vector<Index> whole_numbers(const std::vector<std::string>& words) {
  std::vector<Index> numbers;
  for (const auto& word : single_words(words)) numbers.push_back(parse_integer(word).value_or(-1));
  return numbers;
}

/// A range that was copied from a paper has an en dash.
std::string with_hyphen(const std::string& word) {
  const auto dash = word.find("–");
  if (dash == std::string::npos) return word;
  return fmt::format("{}-{}", word.substr(0, dash), word.substr(dash + std::string_view("–").size()));
}

void flag_band(Cube& cube, Index band) {
  const auto place = std::ranges::lower_bound(cube.flagged_bands, band);
  if (place == cube.flagged_bands.end() || *place != band) cube.flagged_bands.insert(place, band);
}

}  // namespace

std::optional<PixelWindow> parse_window(const std::vector<std::string>& words) {
  if (words.empty()) return std::nullopt;
  const auto numbers = whole_numbers(words);
  if (numbers.size() != 4 || std::min(numbers[0], numbers[1]) < 0 || std::min(numbers[2], numbers[3]) < 1) {
    throw InputError("--window: takes X,Y,WIDTH,HEIGHT: the first sample and line, from 0, and how many of each");
  }
  return PixelWindow{numbers[0], numbers[1], numbers[2], numbers[3]};
}

std::optional<ImageShape> parse_shape(const std::vector<std::string>& words) {
  if (words.empty()) return std::nullopt;
  const auto numbers = whole_numbers(words);
  if (numbers.size() != 2 || std::ranges::min(numbers) < 1 || numbers[0] > max_pixels / numbers[1])
    throw InputError(fmt::format("--shape: takes LINES,SAMPLES, with at most {} pixels", max_pixels));
  return ImageShape{numbers[0], numbers[1]};
}

std::optional<std::pair<double, double>> parse_valid_range(const std::vector<std::string>& words) {
  if (words.empty()) return std::nullopt;
  std::vector<double> ends;
  for (const auto& word : single_words(words)) ends.push_back(parse_real(word).value_or(NAN));
  if (ends.size() != 2 || !(ends[0] <= ends[1]))
    throw InputError("--valid-range: takes LO,HI: the least and the greatest stored value that is data");
  return std::pair{ends[0], ends[1]};
}

std::vector<BandRange> parse_band_ranges(const std::vector<std::string>& words) {
  std::vector<BandRange> ranges;
  for (const auto& word : single_words(words)) {
    const auto plain = with_hyphen(word);
    const auto ends = split(plain, '-');
    const BandRange range{parse_integer(ends.front()).value_or(-1), parse_integer(ends.back()).value_or(-1)};
    if (ends.size() > 2 || range.first < 0 || range.last < range.first)
      throw InputError(fmt::format("--use-bands: '{}' is not a band or a range of bands, such as 2-102", word));
    ranges.push_back(range);
  }
  return ranges;
}

std::pair<double, double> parse_wavelength_range(std::string word) {
  word = with_hyphen(word);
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
  cube.preloaded = cube.on_gpu = nullptr;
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
  if (file.decode_ahead) {
    file.decode_ahead = [decode = file.decode_ahead, window](LineRange lines, const OnDecoded& on_decoded) {
      decode({window.first_line + lines.first, std::min(lines.count, window.lines - lines.first)}, on_decoded);
    };
  }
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

void flag_other_bands(Cube& cube, const std::vector<BandRange>& ranges) {
  for (const auto& range : ranges) {
    if (range.last < cube.layout.bands) continue;
    throw InputError(fmt::format("{}: --use-bands names band {}, but its bands are 0 to {}", cube.name, range.last,
                                 cube.layout.bands - 1));
  }
  for (Index band = 0; band < cube.layout.bands; ++band) {
    const auto holds_it = [&](const BandRange& range) { return range.first <= band && band <= range.last; };
    if (std::ranges::none_of(ranges, holds_it)) flag_band(cube, band);
  }
}

void flag_wavelengths(Cube& cube, double min_nm, double max_nm) {
  const auto wavelengths = in_nanometres(cube.wavelengths);
  for (Index band = 0; band < std::ssize(wavelengths); ++band) {
    if (wavelengths[band] >= min_nm && wavelengths[band] <= max_nm) flag_band(cube, band);
  }
}

}  // namespace tessera::io
