#include "jobs/unmix/input.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "io/spectra/spectra.hpp"

namespace tessera {

std::vector<Parameter> cube_parameters() {
  using enum Parameter::Kind;
  return {
      {.name = "variable", .kind = text, .help = "The array to read, where a file has several that could be the cube"},
      {.name = "band_axis",
       .kind = word,
       .default_value = "auto",
       .help = "Which axis of an HDF5 dataset holds the bands. auto: as the file's labels say, else the last",
       .words = {"auto", "first", "middle", "last"}},
      {.name = "scale",
       .kind = real,
       .help = "Stored values are divided by this. Default: what the file says, else 1",
       .min = 1e-30,
       .max = 1e30},
      {.name = "window",
       .kind = texts,
       .help = "Use only X,Y,WIDTH,HEIGHT: the first sample and line, from 0, and how many of each"},
      {.name = "mask",
       .kind = text,
       .help = "One band of the cube's size; pixels where it is 0 are left out",
       .takes_file = true},
      {.name = "exclude_wavelengths",
       .kind = texts,
       .help = "Ranges of nanometres to leave out, such as 1340-1460,1790-1960"},
  };
}

CubeInput::CubeInput(const Path& path, const Parameters& parameters, const Path& scratch_folder)
    : request{.path = path,
              .variable = parameters.find<std::string>("variable").value_or(""),
              .scale = parameters.find<double>("scale"),
              .band_axis = parameters.get<std::string>("band_axis"),
              .scratch_folder = scratch_folder},
      window(io::parse_window(parameters.listed("window"))),
      mask(parameters.find<std::string>("mask")) {
  for (const auto& word : parameters.listed("exclude_wavelengths"))
    excluded_nm.push_back(io::parse_wavelength_range(word));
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
