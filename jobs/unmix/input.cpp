#include "jobs/unmix/input.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/spectra/spectra.hpp"

namespace tessera {
namespace {

std::optional<io::PixelWindow> window_in(const std::vector<std::string>& words) {
  if (words.empty()) return std::nullopt;
  std::vector<Index> numbers;
  for (const auto& word : words) {
    for (const auto part : split(word, ' ')) numbers.push_back(parse_integer(part).value_or(-1));
  }
  if (numbers.size() != 4 || std::min(numbers[0], numbers[1]) < 0 || std::min(numbers[2], numbers[3]) < 1) {
    throw InputError("--window: takes X,Y,WIDTH,HEIGHT: the first sample and line, from 0, and how many of each");
  }
  return io::PixelWindow{numbers[0], numbers[1], numbers[2], numbers[3]};
}

std::pair<double, double> range_in(std::string word) {
  // A range that was copied from a paper has an en dash.
  if (const auto dash = word.find("–"); dash != std::string::npos)
    word = fmt::format("{}-{}", word.substr(0, dash), word.substr(dash + std::string_view("–").size()));
  const auto ends = split(word, '-');
  const auto least = parse_real(trim(ends.front()));
  const auto most = parse_real(trim(ends.back()));
  if (ends.size() != 2 || !least || !most || !(*least <= *most)) {
    throw InputError(fmt::format("--exclude-wavelengths: '{}' is not a range of nanometres, such as 1340-1460", word));
  }
  const auto range = io::in_nanometres({*least, *most});
  return {range[0], range[1]};
}

}  // namespace

CubeInput::CubeInput(const Path& path, const Parameters& parameters, const Path& scratch_folder)
    : request{.path = path,
              .variable = parameters.find<std::string>("variable").value_or(""),
              .scale = parameters.find<double>("scale"),
              .band_axis = parameters.get<std::string>("band_axis"),
              .scratch_folder = scratch_folder},
      window(window_in(parameters.listed("window"))),
      mask(parameters.find<std::string>("mask")) {
  for (const auto& word : parameters.listed("exclude_wavelengths")) excluded_nm.push_back(range_in(word));
}

io::CubeFile CubeInput::open(std::byte* preloaded) const {
  auto file = io::open_cube(request);
  auto& cube = file.cube;
  if (file.is_library) throw InputError(fmt::format("{}: is a spectral library, not a cube", cube.name));
  cube.preloaded = preloaded;
  if (!excluded_nm.empty() && cube.wavelengths.empty())
    throw InputError(fmt::format("{}: has no wavelengths, so --exclude-wavelengths cannot apply", cube.name));
  for (const auto& [least, most] : excluded_nm) io::flag_wavelengths(cube, least, most);
  if (mask) {
    const io::SpectraSource source(*mask);
    io::apply_mask(cube, io::open_mask(source.path, source.variable));
  }
  if (window) io::cut_window(file, *window);
  return file;
}

std::vector<Path> CubeInput::files() const {
  auto all = io::cube_files(request.path);
  if (mask) std::ranges::copy(io::cube_files(io::SpectraSource(*mask).path), std::back_inserter(all));
  return all;
}

}  // namespace tessera
