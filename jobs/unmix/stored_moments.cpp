#include "jobs/unmix/stored_moments.hpp"

#include <algorithm>
#include <cmath>

#include "hsi/kernels/tallies.hpp"
#include "io/cubes/cube_file.hpp"

namespace tessera {
namespace {

std::vector<hsi::Histogram> read_histograms(const io::StoredResult& result, Index bands) {
  if (!result.has("histograms/count")) return {};
  const auto first_bins = result.indices("histograms/first_bin", {bands});
  const auto sizes = result.indices("histograms/bins", {bands});
  const auto counts = result.indices("histograms/count", {io::any_extent});
  const Index max_bins = hsi::divergence_bin(HUGE_VAL) + 1;
  std::vector<hsi::Histogram> histograms;
  auto next = counts.begin();
  for (Index band = 0; band < bands; ++band) {
    if (sizes[band] < 1 || sizes[band] > counts.end() - next || first_bins[band] < 0 ||
        first_bins[band] > max_bins - sizes[band]) {
      result.refuse_as_damaged("/histograms/bins does not fit /histograms/count");
    }
    histograms.push_back({first_bins[band], {next, next + sizes[band]}});
    next += sizes[band];
  }
  return histograms;
}

}  // namespace

void add_raw_moments(engine::Result& file, const Dimension& band, const Cube& cube, const hsi::Statistics& statistics) {
  const auto& moments = statistics.moments;
  file.add({"moments/pixels", {}, "pixels used"}, std::array{moments.pixels});
  file.add({"moments/scale", {}, "stored values were divided by this"}, std::array{cube.scale});
  const auto file_band =
      file.add_counting_dimension("file_band", cube.layout.bands, "position of the band in the file");
  file.add({"moments/wavelength", {file_band}, "centre wavelength", cube.wavelength_units},
           cube.wavelengths.empty() ? std::vector<double>(file_band.size, NAN) : cube.wavelengths);
  if (!cube.gains.empty()) {
    file.add({"moments/gain", {file_band}, "a value is (stored * gain + offset) / scale"}, cube.gains);
    file.add({"moments/offset", {file_band}, "a value is (stored * gain + offset) / scale"}, cube.offsets);
  }
  if (!moments.exact_sums.empty()) {
    const auto limbs = hsi::to_limbs(moments.exact_sums);
    // A square keeps the dimensions' own coordinates short.
    const auto row = file.add_counting_dimension("moment_row", band.size + 1, "row of the folded triangle");
    const auto limb = file.add_counting_dimension("moment_limb", band.size + 2, "place in that row");
    file.add({"moments/exact_sums",
              {row, limb},
              "as one list: low and high, where a sum is low + 2^32 high, for each entry of the lower triangle of the "
              "sums of "
              "products of the stored bands and a last band of ones",
              ""},
             limbs);
  }
  if (statistics.histograms.empty()) return;
  std::vector<Index> first_bins;
  std::vector<Index> sizes;
  std::vector<Index> counts;
  for (const auto& histogram : statistics.histograms) {
    first_bins.push_back(histogram.first_bin);
    sizes.push_back(std::ssize(histogram.counts));
    counts.insert(counts.end(), histogram.counts.begin(), histogram.counts.end());
  }
  file.add({"histograms/first_bin", {band}, "round(255 x value) of the band's first bin"}, first_bins);
  file.add({"histograms/bins", {band}, "bins of the band"}, sizes);
  file.add(
      {"histograms/count", {file.add_counting_dimension("bin", std::ssize(counts), "bin, band after band")}, "pixels"},
      counts);
}

SceneMoments read_moments(const io::StoredResult& result) {
  SceneMoments scene;
  auto& [grid, moments, histograms] = scene;
  grid.wavelengths = result.doubles("moments/wavelength", {io::any_extent});
  grid.layout.bands = std::ssize(grid.wavelengths);
  grid.wavelength_units = result.text_attribute("units", "moments/wavelength");
  grid.scale = result.number("moments/scale");
  if (result.has("moments/gain")) {
    grid.gains = result.doubles("moments/gain", {grid.layout.bands});
    grid.offsets = result.doubles("moments/offset", {grid.layout.bands});
  }
  moments.bands = result.indices("band", {io::any_extent});
  const double pixels = result.number("moments/pixels");
  const auto& bands = moments.bands;
  if (bands.empty() || grid.layout.bands > io::max_bands || bands.front() < 0 || bands.back() >= grid.layout.bands ||
      std::ranges::adjacent_find(bands, std::greater_equal{}) != bands.end() || !(pixels >= 2 && pixels < 0x1p53) ||
      !(grid.scale > 0) || !std::isfinite(dot(grid.gains, grid.offsets))) {
    result.refuse_as_damaged("/band or /moments holds impossible values");
  }
  if (std::isnan(grid.wavelengths.front())) grid.wavelengths.clear();
  const Index count = std::ssize(bands);
  moments.pixels = static_cast<Index>(pixels);
  moments.mean = result.doubles("mean", {count});
  const auto covariance = result.doubles("covariance", {count, count});
  moments.covariance = Matrix(count, count);
  std::ranges::copy(covariance, moments.covariance.values().begin());
  if (!std::isfinite(dot(covariance, covariance) + dot(moments.mean, moments.mean)))
    result.refuse_as_damaged("/mean or /covariance holds NaN");
  if (result.has("moments/exact_sums"))
    moments.exact_sums = hsi::from_limbs(result.indices("moments/exact_sums", {count + 1, count + 2}));
  histograms = read_histograms(result, count);
  return scene;
}

}  // namespace tessera
