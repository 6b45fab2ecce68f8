#include "io/cubes/band_axis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/matrix.hpp"

namespace tessera::io {
namespace {

constexpr std::array axis_words = {"first", "middle", "last"};
constexpr Index max_sampled_lines = 12;
constexpr Index max_sampled_across = 48;
constexpr Index max_sampled_line_bytes = 32 * mebibyte;

using AxisScores = std::array<double, 3>;

/// A lattice of samples from all over a cube, and each one's step to its neighbour along each axis.
struct Lattice {
  std::array<Index, 3> shape{};
  std::vector<double> values;  ///< NaN for no-data
  AxisScores steps{};          ///< sums of magnitudes
};

Lattice sample_lattice(const Cube& cube) {
  const auto& layout = cube.layout;
  Lattice lattice;
  auto& shape = lattice.shape;
  shape = {std::min(max_sampled_lines, layout.lines - 1), std::min(max_sampled_across, layout.samples - 1),
           std::min(max_sampled_across, layout.bands - 1)};
  const auto spread = [](Index i, Index count, Index extent) { return (2 * i + 1) * (extent - 1) / (2 * count); };
  std::vector<std::byte> stored(2 * layout.line_bytes());
  const auto at = [&](Index line, Index sample, Index band) {
    const double value = with_sample_type(layout.type, [&]<class Sample>(Sample) {
      return static_cast<double>(reinterpret_cast<const Sample*>(stored.data())[layout.offset(line, sample, band)]);
    });
    return value == cube.no_data ? NAN : value;
  };
  for (Index i = 0; i < shape[0]; ++i) {
    cube.read({spread(i, shape[0], layout.lines), 2}, stored.data());
    for (Index j = 0; j < shape[1] * shape[2]; ++j) {
      const Index sample = spread(j / shape[2], shape[1], layout.samples);
      const Index band = spread(j % shape[2], shape[2], layout.bands);
      const double value = lattice.values.emplace_back(at(0, sample, band));
      const AxisScores next = {at(1, sample, band), at(0, sample + 1, band), at(0, sample, band + 1)};
      if (!std::isfinite(value + next[0] + next[1] + next[2])) continue;
      for (int axis = 0; axis < 3; ++axis) lattice.steps[axis] += std::abs(next[axis] - value);
    }
  }
  return lattice;
}

/// The mean correlation between profiles along `axis`. A scene's spectra are alike, and its transects are not.
double likeness_along(const Lattice& lattice, int axis) {
  const auto& shape = lattice.shape;
  const Index stride = std::array{shape[1] * shape[2], shape[2], Index{1}}[axis];
  std::vector<double> sum(shape[axis]);
  std::vector<double> profile(shape[axis]);
  double count = 0;
  for (Index first = 0; first < std::ssize(lattice.values); ++first) {
    if (first / stride % shape[axis] != 0) continue;
    double mean = 0;
    for (Index i = 0; i < shape[axis]; ++i) mean += profile[i] = lattice.values[first + i * stride];
    for (double& value : profile) value -= mean / static_cast<double>(shape[axis]);
    const double length = std::sqrt(dot(profile, profile));
    if (!(length > 0) || !std::isfinite(length)) continue;
    for (Index i = 0; i < shape[axis]; ++i) sum[i] += profile[i] / length;
    ++count;
  }
  return count < 8 || shape[axis] < 4 ? 0 : dot(sum, sum) / (count * count);
}

/// What the samples say of the axis along which they behave as spectra do.
struct SpectralAxis {
  std::optional<int> plain{};
  bool favours_another = false;  ///< than the last, if only slightly
};

SpectralAxis spectral_axis(const Cube& cube) {
  const auto& layout = cube.layout;
  if (!cube.read || layout.line_bytes() > max_sampled_line_bytes) return {};
  if (std::min({layout.lines, layout.samples, layout.bands}) < 2) return {};
  const auto lattice = sample_lattice(cube);
  const AxisScores likeness = {likeness_along(lattice, 0), likeness_along(lattice, 1), likeness_along(lattice, 2)};
  for (int axis = 0; axis < 3; ++axis) {
    if (likeness[axis] > std::max({0.75, likeness[(axis + 1) % 3] + 0.1, likeness[(axis + 2) % 3] + 0.1}))
      return {axis};
  }
  // Failing that: an image is about as rough one way as the other, and spectra may be much smoother.
  for (int axis = 0; axis < 3; ++axis) {
    const auto [smoother, rougher] = std::minmax(lattice.steps[(axis + 1) % 3], lattice.steps[(axis + 2) % 3]);
    if (2 * lattice.steps[axis] < smoother && rougher < 1.5 * smoother) return {axis};
  }
  // Under four places, an axis has no likeness to compare.
  return {.favours_another = lattice.shape[2] >= 4 && std::max(likeness[0], likeness[1]) > likeness[2] + 0.1};
}

}  // namespace

std::optional<Index> band_axis_asked(const std::string& word) {
  const auto* found = std::ranges::find(axis_words, word);
  return found == axis_words.end() ? std::nullopt : std::optional<Index>(found - axis_words.begin());
}

std::optional<Index> only_axis_of_length(const std::vector<Index>& shape, Index length) {
  if (std::ranges::count(shape, length) != 1) return std::nullopt;
  return std::ranges::find(shape, length) - shape.begin();
}

void check_pages_are_bands(const Cube& cube, const std::string& word) {
  // tifffile writes an array of (line, sample, band) with a page for each line.
  const auto asked = band_axis_asked(word);
  if (asked ? *asked == 0 : spectral_axis(cube).plain != 1) return;
  throw InputError(
      fmt::format("{}: its {} pages seem to be lines, but only pages of bands are read; save it as .npy, or if they "
                  "are bands, give --band-axis first",
                  cube.name, cube.layout.bands));
}

void check_bands_are_last(const CubeFile& file) {
  const auto& layout = file.cube.layout;
  if (!file.cube.read) return;
  const auto [by_samples, favours_another] = spectral_axis(file.cube);
  const bool starts_with_square = layout.lines == layout.samples && layout.bands != layout.lines;
  // Up to four are the channels of a colour image.
  const bool ends_short =
      (layout.bands <= 4 ? layout.bands + 1 : 2 * layout.bands) <= std::min(layout.lines, layout.samples);
  if (by_samples ? *by_samples == 2 : starts_with_square || (ends_short && !favours_another)) return;
  throw InputError(fmt::format(
      "{}: nothing says which axis of {} ({} x {} x {}) holds the bands{}; give --band-axis first, middle or last",
      file.cube.name, file.variable.empty() ? "the array" : file.variable, layout.lines, layout.samples, layout.bands,
      by_samples ? fmt::format(", though its values suggest the {}", axis_words[*by_samples]) : ""));
}

}  // namespace tessera::io
