#include "jobs/unmix/input.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/error.hpp"
#include "io/cubes/mask.hpp"
#include "io/spectra/spectra.hpp"

namespace tessera {

std::vector<Parameter> cube_parameters() {
  using enum Parameter::Kind;
  return {
      {.name = "variable", .kind = text, .help = "The array to read, where a file has several that could be the cube"},
      {.name = "band_axis",
       .kind = word,
       .default_value = "auto",
       .help = "Which axis of an array holds the bands. auto: as the file says, else the last if that is plain",
       .words = {"auto", "first", "middle", "last"}},
      {.name = "shape", .kind = texts, .help = "LINES,SAMPLES of the image that a matrix of bands and pixels holds"},
      {.name = "scale",
       .kind = real,
       .help = "Stored values are divided by this. Default: the file's gains and offsets, else 1",
       .min = 1e-30,
       .max = 1e30},
      {.name = "nodata",
       .kind = real,
       .help = "The stored value that means no data. Default: what the file says",
       .words = {"none"}},
      {.name = "valid_range",
       .kind = texts,
       .help = "LO,HI: stored values outside this range are no data. Default: what the file says"},
      {.name = "wavelengths",
       .kind = text,
       .help = "A list of the bands' wavelengths, and perhaps their widths. Default: what the file says",
       .takes_file = true},
      {.name = "window",
       .kind = texts,
       .help = "Use only X,Y,WIDTH,HEIGHT: the first sample and line, from 0, and how many of each"},
      {.name = "mask",
       .kind = text,
       .help = "One band of the cube's size and place; pixels where it is 0 are left out",
       .takes_file = true},
      {.name = "use_bands", .kind = texts, .help = "Use only these bands, from 0 and with both ends: 2-102,113-146"},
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
              .no_data = parameters.find<double>("nodata"),
              .valid_range = io::parse_valid_range(parameters.listed("valid_range")),
              .shape = io::parse_shape(parameters.listed("shape")),
              .scratch_folder = scratch_folder},
      window(io::parse_window(parameters.listed("window"))),
      mask(parameters.find<std::string>("mask")),
      used_bands(io::parse_band_ranges(parameters.listed("use_bands"))) {
  if (parameters.is("nodata", "none")) request.no_data = NAN;
  if (const auto named = parameters.find<std::string>("wavelengths")) {
    const io::SpectraSource source(*named);
    request.wavelengths_path = source.path;
    request.wavelengths_variable = source.variable;
  }
  for (const auto& word : parameters.listed("exclude_wavelengths"))
    excluded_nm.push_back(io::parse_wavelength_range(word));
}

io::CubeFile CubeInput::open(std::byte* preloaded) const {
  auto file = open_any(preloaded);
  if (file.is_library) throw InputError(fmt::format("{}: is a spectral library, not a cube", file.cube.name));
  if (file.format == "NumPy" && file.cube.layout.bands == 1) {
    throw InputError(fmt::format("{}: has one band; if it is a matrix of bands and pixels, give --shape LINES,SAMPLES",
                                 file.cube.name));
  }
  return file;
}

io::CubeFile CubeInput::open_any(std::byte* preloaded) const {
  auto file = io::open_cube(request);
  auto& cube = file.cube;
  if (file.is_raw) cube.preloaded = preloaded;
  if (!used_bands.empty()) io::flag_other_bands(cube, used_bands);
  if (!excluded_nm.empty() && cube.wavelengths.empty()) {
    throw InputError(
        fmt::format("{}: has no wavelengths, so --exclude-wavelengths cannot apply; give --wavelengths", cube.name));
  }
  for (const auto& [least, most] : excluded_nm) io::flag_wavelengths(cube, least, most);
  if (mask) {
    const io::SpectraSource source(*mask);
    io::apply_mask(file, {.path = source.path, .variable = source.variable, .scratch_folder = request.scratch_folder});
  }
  if (window) io::cut_window(file, *window);
  return file;
}

std::vector<Path> CubeInput::files() const {
  auto all = io::cube_files(request.path);
  if (mask) std::ranges::copy(io::cube_files(io::SpectraSource(*mask).path), std::back_inserter(all));
  if (!request.wavelengths_path.empty())
    std::ranges::copy(io::cube_files(request.wavelengths_path), std::back_inserter(all));
  return all;
}

}  // namespace tessera
