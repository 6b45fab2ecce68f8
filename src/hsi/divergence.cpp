#include "hsi/divergence.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "hsi/kernels/tallies.hpp"

namespace tessera::hsi {
namespace {

/// The first and the last that a band's values can fall in.
std::pair<Index, Index> bins_of(const Cube& cube, Index band, const BandTally& tally) {
  if (cube.gains.empty()) return {divergence_bin(tally.min / cube.scale), divergence_bin(tally.max / cube.scale)};
  const auto bin = [&](double stored) { return divergence_bin(stored * cube.gain(band) + cube.offset(band)); };
  const auto [first, last] = std::minmax({bin(tally.min), bin(tally.max)});
  // The kernel applies the gain in another order, and may round into the next bin.
  return {std::max<Index>(0, first - 1), std::min(last + 1, divergence_bin(HUGE_VAL))};
}

}  // namespace

double divergence_from_gaussian(const Histogram& histogram) {
  const auto& counts = histogram.counts;
  double pixels = 0;
  double mean = 0;
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    pixels += static_cast<double>(counts[bin]);
    mean += static_cast<double>(counts[bin] * bin);
  }
  mean /= pixels;
  const auto squared_offset = [&](std::size_t bin) { return std::pow(static_cast<double>(bin) - mean, 2); };
  double variance = 0;
  for (std::size_t bin = 0; bin < counts.size(); ++bin)
    variance += static_cast<double>(counts[bin]) * squared_offset(bin);
  variance /= pixels - 1;
  if (variance == 0) return 0;

  double score = 0;
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    if (counts[bin] == 0) continue;
    const double share = static_cast<double>(counts[bin]) / pixels;
    const double gaussian =
        std::exp(-squared_offset(bin) / (2 * variance)) / std::sqrt(2 * std::numbers::pi * variance);
    // The ratio itself overflows far out in the tail.
    if (gaussian > 0) score += (share - gaussian) * (std::log2(share) - std::log2(gaussian));
  }
  return score;
}

std::vector<Histogram> band_histograms(Scene& scene, const BandSurvey& survey, const std::vector<Index>& bands) {
  const double scale = scene.cube().scale;
  // The counts are on the device and, once summed, on the host.
  const Index max_bins =
      scene.team.min(std::min(scene.plan().spare_bytes, scene.context.budget().left(engine::Pool::host))) / 2 /
      bytes_of<Index>(1);
  engine::Buffer<Index> device_origins("hsi::histogram_origins");
  engine::Buffer<std::int64_t> device_counts("hsi::histograms");
  std::vector<Histogram> histograms;
  while (histograms.size() < bands.size()) {
    std::vector<Index> group;
    std::vector<Index> origins;
    std::vector<Index> starts{0};
    for (const Index band : std::span(bands).subspan(histograms.size())) {
      const auto [first_bin, last_bin] = bins_of(scene.cube(), band, survey.of(band));
      const Index end = starts.back() + last_bin + 1 - first_bin;
      if (end > max_bins && !group.empty()) break;
      group.push_back(band);
      origins.push_back(starts.back() - first_bin);
      starts.push_back(end);
    }
    device_origins.upload(scene.device, origins);
    device_counts.reserve_zeroed(scene.device, starts.back());
    scene.select(group, std::vector<double>(group.size()));
    scene.for_each_chunk("histograms", [&](const Chunk& chunk, Index /*first*/) {
      add_to_histograms(scene.device, chunk, scale, device_origins.span(), device_counts.span());
    });
    const auto counts = scene.reducer.sum(device_counts, scene.timers());
    for (std::size_t i = 0; i < group.size(); ++i) {
      histograms.push_back({starts[i] - origins[i], {counts.begin() + starts[i], counts.begin() + starts[i + 1]}});
    }
  }
  return histograms;
}

}  // namespace tessera::hsi
