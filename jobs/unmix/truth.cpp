#include "jobs/unmix/truth.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "hsi/spectral_match.hpp"
#include "io/file_format.hpp"
#include "io/hdf5/reader.hpp"
#include "io/matlab/reader.hpp"
#include "linalg/assignment.hpp"
#include "team/team.hpp"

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

UnmixingTruth::UnmixingTruth(const io::SpectraSource& source, const CubeInput& input, const Cube& cube,
                             const std::vector<Index>& used, const Matrix& endmembers)
    : samples_(cube.layout.samples) {
  auto angles = hsi::spectral_angles(endmembers, read_spectra_for(source, cube, used).values);
  if (std::ranges::any_of(angles.values(), [](double angle) { return std::isnan(angle); })) {
    throw InputError(
        fmt::format("{}: a spectrum is zero, or covers under half of the cube's bands", source.path.string()));
  }
  true_count_ = angles.columns();
  matches_ = linalg::cheapest_assignment(angles);
  for (Index row = 0; row < angles.rows(); ++row)
    angles_.push_back(matches_[row] < 0 ? NAN : angles(row, matches_[row]));
  open_abundances(source, input);
}

void UnmixingTruth::open_abundances(const io::SpectraSource& source, const CubeInput& input) {
  auto request = input.request;
  request.header_only = true;
  const auto opened = io::open_cube(request);
  const auto& whole = opened.cube.layout;
  const CubeLayout layout{whole.lines, whole.samples, true_count_, SampleType::float64, true};
  const auto format = io::format_of(source.path);
  if (format == io::FileFormat::matlab) abundances_ = matlab_abundances(source.path, layout, opened.pixels_by_rows);
  if (format == io::FileFormat::hdf5) {
    const io::Hdf5Reader reader(source.path);
    for (const auto& array : reader.datasets()) {
      if (array.name != "/abundances") continue;
      if (array.shape != std::vector{layout.bands, layout.lines, layout.samples}) {
        throw InputError(fmt::format("{}: {} does not fit the cube's {} lines x {} samples", source.path.string(),
                                     array.describe(), layout.lines, layout.samples));
      }
      abundances_ = io::open_cube({.path = source.path, .variable = array.name, .band_axis = "first"}).cube;
    }
  }
  if (!abundances_ || !input.window) return;
  io::CubeFile file;
  file.cube = *abundances_;
  io::cut_window(file, *input.window);
  abundances_ = file.cube;
}

void UnmixingTruth::compare(LineRange lines, const float* planes) {
  if (!abundances_ || lines.count == 0) return;
  const auto& layout = abundances_->layout;
  std::vector<std::byte> stored(lines.count * layout.line_bytes());
  abundances_->read(lines, stored.data());
  const Index pixels = lines.count * samples_;
  with_sample_type(layout.type, [&]<class Sample>(Sample) {
    for (Index e = 0; e < std::ssize(matches_); ++e) {
      for (Index pixel = 0; matches_[e] >= 0 && pixel < pixels; ++pixel) {
        const Sample truth = reinterpret_cast<const Sample*>(
            stored.data())[layout.offset(pixel / samples_, pixel % samples_, matches_[e])];
        const double error = planes[e * pixels + pixel] - static_cast<double>(truth);
        if (std::isnan(error)) continue;
        squares_and_count_[0] += error * error;
        ++squares_and_count_[1];
      }
    }
  });
}

Json UnmixingTruth::figures(Team& team) {
  double sum = 0;
  for (const double angle : angles_) sum += std::isnan(angle) ? 0 : angle;
  Json fields = {{"truth_matches", matches_},
                 {"spectral_angles", angles_},
                 {"mean_spectral_angle", sum / static_cast<double>(std::min(true_count_, std::ssize(angles_)))}};
  team.sum(std::span<double>(squares_and_count_));
  const auto [squares, count] = squares_and_count_;
  // Single precision hides the order in which the ranks' sums were added.
  if (count > 0) fields["abundance_rmse"] = static_cast<float>(std::sqrt(squares / count));
  return fields;
}

}  // namespace tessera
