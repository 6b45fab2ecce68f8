#include "jobs/unmix/truth.hpp"

#include <fmt/core.h>

#include "io/file_format.hpp"
#include "io/hdf5/reader.hpp"
#include "io/matlab/reader.hpp"

namespace tessera {
namespace {

/// An (endmember, pixel) matrix, or its transpose, whose pixels come in the same order as the cube's.
std::optional<Cube> matlab_abundances(const Path& path, CubeLayout layout, bool cube_is_by_rows) {
  const io::MatlabReader reader(path);
  for (const auto& array : reader.arrays()) {
    const bool is_wide = array.shape == std::vector{layout.bands, layout.pixels()};
    const bool is_tall = array.shape == std::vector{layout.pixels(), layout.bands} ||
                         array.shape == std::vector{layout.lines, layout.samples, layout.bands};
    if (!array.type || !(is_wide || is_tall)) continue;
    const bool by_rows = cube_is_by_rows && array.shape.size() == 2;
    Cube cube;
    cube.layout = layout;
    cube.read = [values = std::make_shared<std::vector<double>>(reader.read_numbers(array)), layout, is_wide, by_rows](
                    LineRange lines, std::byte* samples) {
      for (Index i = 0; i < lines.count * layout.samples * layout.bands; ++i) {
        const Index line = lines.first + i / layout.bands / layout.samples;
        const Index sample = i / layout.bands % layout.samples;
        const Index pixel = by_rows ? line * layout.samples + sample : sample * layout.lines + line;
        const Index band = i % layout.bands;
        reinterpret_cast<double*>(samples)[i] =
            (*values)[is_wide ? pixel * layout.bands + band : band * layout.pixels() + pixel];
      }
    };
    return cube;
  }
  return std::nullopt;
}

}  // namespace

hsi::TrueMixture read_true_mixture(const io::SpectraSource& source, const Task& task, const CubeInput& input,
                                   const Cube& cube, const std::vector<Index>& used, const Matrix& endmembers) {
  const auto spectra = read_spectra_for(source, cube, used).values;
  auto truth = with_prefix(source.path, [&] { return hsi::TrueMixture(endmembers, spectra); });
  auto request = input.request(task.inputs.front(), task.scratch_folder());
  request.header_only = true;
  const auto opened = io::open_cube(request);
  const auto& whole = opened.cube.layout;
  const CubeLayout layout{whole.lines, whole.samples, spectra.rows(), SampleType::float64, true};
  const auto format = io::format_of(source.path);
  if (format == io::FileFormat::matlab)
    truth.abundances = matlab_abundances(source.path, layout, opened.pixels_by_rows);
  if (format == io::FileFormat::hdf5) {
    const io::Hdf5Reader reader(source.path);
    for (const auto& array : reader.datasets()) {
      if (array.name != "/abundances") continue;
      if (array.shape != std::vector{layout.bands, layout.lines, layout.samples}) {
        throw InputError(fmt::format("{}: {} does not fit the cube's {} lines x {} samples", source.path.string(),
                                     array.describe(), layout.lines, layout.samples));
      }
      truth.abundances = io::open_cube({.path = source.path, .variable = array.name, .band_axis = "first"}).cube;
    }
  }
  if (const auto window = io::parse_window(input.window); window && truth.abundances) {
    io::CubeFile file;
    file.cube = *truth.abundances;
    io::cut_window(file, *window);
    truth.abundances = file.cube;
  }
  return truth;
}

}  // namespace tessera
