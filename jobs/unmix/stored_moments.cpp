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

Schema moments_schema() {
  return {{"moments/pixels", {}, "pixels used"},
          {"moments/scale", {}, "stored values were divided by this"},
          dimension("file_band", "position of the band in the file"),
          {"moments/wavelength", {"file_band"}, "centre wavelength", "nm"},
          {"moments/gain", {"file_band"}, "a value is (stored * gain + offset) / scale"},
          {"moments/offset", {"file_band"}, "a value is (stored * gain + offset) / scale"},
          dimension("moment_row", "row of the folded triangle"),
          dimension("moment_limb", "place in that row"),
          {"moments/exact_sums",
           {"moment_row", "moment_limb"},
           "as one list: low and high, where a sum is low + 2^32 high, for each entry of the lower triangle of the "
           "sums of products of the stored bands and a last band of ones",
           ""},
          {"histograms/first_bin", {"band"}, "round(255 x value) of the band's first bin"},
          {"histograms/bins", {"band"}, "bins of the band"},
          dimension("bin", "bin, band after band"),
          {"histograms/count", {"bin"}, "pixels"}};
}

void add_raw_moments(engine::Result& result, const Cube& cube, const hsi::Measurement& measured) {
  const auto& moments = measured.moments;
  result.add("moments/pixels", std::array{moments.pixels});
  result.add("moments/scale", std::array{cube.scale});
  result.add_counting_dimension("file_band", cube.layout.bands);
  auto wavelength = result.spec("moments/wavelength");
  wavelength.units = cube.wavelength_units;
  result.add(wavelength, cube.wavelengths.empty() ? std::vector<double>(cube.layout.bands, NAN) : cube.wavelengths);
  if (!cube.gains.empty()) {
    result.add("moments/gain", cube.gains);
    result.add("moments/offset", cube.offsets);
  }
  if (!moments.exact_sums.empty()) {
    // A square keeps the dimensions' own coordinates short.
    result.add_counting_dimension("moment_row", std::ssize(moments.bands) + 1);
    result.add_counting_dimension("moment_limb", std::ssize(moments.bands) + 2);
    result.add("moments/exact_sums", hsi::to_limbs(moments.exact_sums));
  }
  if (measured.histograms.empty()) return;
  std::vector<Index> first_bins;
  std::vector<Index> sizes;
  std::vector<Index> counts;
  for (const auto& histogram : measured.histograms) {
    first_bins.push_back(histogram.first_bin);
    sizes.push_back(std::ssize(histogram.counts));
    counts.insert(counts.end(), histogram.counts.begin(), histogram.counts.end());
  }
  result.add("histograms/first_bin", first_bins);
  result.add("histograms/bins", sizes);
  result.add_counting_dimension("bin", std::ssize(counts));
  result.add("histograms/count", counts);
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
