#include "hsi/moments.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "hsi/kernels/tallies.hpp"

namespace tessera::hsi {
namespace {

/// A double holds the sum of this many products of 16-bit integers exactly.
constexpr Index max_pixels_between_flushes = Index{1} << 21;
/// A centre this many variances from the mean, squared, costs three digits of the covariance.
constexpr double max_squared_offset = 1e3;

/// Reads a few lines, the same on every rank, to learn which bands vary and roughly where their means lie.
void probe(Scene& scene, BandSurvey& survey) {
  const Timers::Busy busy(scene.timers(), Activity::read);
  const auto& cube = scene.cube();
  std::vector<std::byte> samples(cube.layout.line_bytes());
  for (const Index quarter : {2, 1, 3}) {
    const auto undecided = survey.unflagged_bands(false);
    if (undecided.empty()) return;
    cube.read({cube.layout.lines * quarter / 4, 1}, samples.data());
    survey.add(samples.data(), 1, undecided);
  }
}

bool is_far_from_mean(const std::vector<double>& centre, const Moments& moments, double scale) {
  return std::ranges::any_of(first_indices(std::ssize(centre)), [&](Index band) {
    const double offset = centre[band] / scale - moments.mean[band];
    return offset * offset > max_squared_offset * moments.covariance(band, band);
  });
}

/// A band may vary only in pixels that are left out.
void drop_constant_bands(Moments& moments, DroppedBands& dropped) {
  std::vector<Index> kept;
  for (Index band = 0; band < std::ssize(moments.bands); ++band) {
    const double rounding = 1e-15 * moments.mean[band];
    if (moments.covariance(band, band) > rounding * rounding) {
      kept.push_back(band);
    } else {
      dropped.constant.push_back(moments.bands[band]);
    }
  }
  std::ranges::sort(dropped.constant);
  if (kept.size() < moments.bands.size()) moments = on_bands(moments, kept);
}

void refuse_if_no_band(const Cube& cube, const std::vector<Index>& bands, const DroppedBands& dropped) {
  if (!bands.empty()) return;
  if (std::ssize(dropped.flagged) == cube.layout.bands) {
    throw InputError(fmt::format("{}: the header flags every band as bad", cube.name));
  }
  if (dropped.constant.empty()) throw InputError(fmt::format("{}: every value is no-data or NaN", cube.name));
  throw InputError(fmt::format("{}: no band varies: {} are constant, {} are all no-data and {} are flagged bad",
                               cube.name, dropped.constant.size(), dropped.empty.size(), dropped.flagged.size()));
}

}  // namespace

Moments MomentMeter::accumulate(Scene& scene, const std::vector<Index>& bands, const std::vector<double>& centre) {
  auto& device = scene.device;
  const bool exact = scene.cube().has_small_integers;
  const Index rows = std::ssize(bands) + 1;
  const Index entries = triangle_index(rows, 0);
  const Index part_count = scene.blas.gram_parts();
  double* const parts = parts_.reserve_zeroed(device, part_count * rows * rows);
  exact ? void(limbs_.reserve_zeroed(device, 2 * entries)) : void(totals_.reserve_zeroed(device, entries));

  reduced_bytes_ = exact ? bytes_of<std::int64_t>(2 * entries) : bytes_of<double>(entries);

  Index unflushed = 0;
  const auto flush = [&] {
    exact ? flush_exact(device, parts, part_count, rows, limbs_.data())
          : flush_rounded(device, parts, part_count, rows, totals_.data());
    unflushed = 0;
  };
  const auto make_room = [&](Index pixels) {
    if (unflushed + pixels > max_pixels_between_flushes) flush();
    unflushed += pixels;
  };
  scene.select(bands, centre);
  if (exact && IntegerGram::suits(device, scene.cube().layout.type)) {
    scene.for_each_stored("statistics", max_pixels_between_flushes, [&](const StoredPixels& pixels) {
      make_room(pixels.count);
      integer_gram_.add(pixels, parts, device.threads());
    });
  } else {
    scene.for_each_chunk("statistics", [&](const Chunk& chunk, Index /*first*/) {
      make_room(chunk.pixels);
      scene.blas.add_gram({chunk.values, rows, chunk.pixels, chunk.stride}, parts);
    });
  }
  flush();

  const double scale = scene.cube().scale;
  if (exact) return from_sums(bands, centre, scale, from_limbs(scene.reducer.sum(limbs_, scene.timers())));
  return from_sums(bands, centre, scale, scene.reducer.sum(totals_, scene.timers()));
}

Moments MomentMeter::measure(Scene& scene, BandSurvey& survey, bool needs_ranges, DroppedBands& dropped) {
  const auto& cube = scene.cube();
  probe(scene, survey);
  auto bands = survey.unflagged_bands(true);
  auto surveyed = survey.unflagged_bands(false);
  if (needs_ranges) surveyed.insert(surveyed.end(), bands.begin(), bands.end());
  std::vector<double> centre(bands.size());
  for (std::size_t i = 0; i < bands.size() && !cube.has_small_integers; ++i) {
    centre[i] = survey.of(bands[i]).sum / static_cast<double>(survey.of(bands[i]).count);
  }

  // The first pass takes the probe's word, while the readers look for a band that it judged wrongly.
  if (!surveyed.empty())
    scene.observe_reads([&](const std::byte* samples, Index lines) { survey.add(samples, lines, surveyed); });
  auto moments = accumulate(scene, bands, centre);
  scene.observe_reads(nullptr);
  survey.merge_ranges(scene.team);
  dropped = survey.dropped_bands();
  if (const auto varying = survey.unflagged_bands(true); varying != bands) {
    bands = varying;
    centre.assign(bands.size(), 0);
    for (std::size_t i = 0; i < bands.size() && !cube.has_small_integers; ++i) {
      centre[i] = (survey.of(bands[i]).least + survey.of(bands[i]).greatest) / 2;
    }
    moments = accumulate(scene, bands, centre);
  }
  refuse_if_no_band(cube, bands, dropped);
  if (moments.pixels < 2) {
    throw InputError(fmt::format("{}: too few pixels for a covariance: {} of {} are free of no-data and NaN", cube.name,
                                 moments.pixels, cube.layout.pixels()));
  }
  if (!cube.has_small_integers && is_far_from_mean(centre, moments, cube.scale)) {
    std::ranges::transform(moments.mean, centre.begin(), [&](double mean) { return mean * cube.scale; });
    moments = accumulate(scene, bands, centre);
  }
  // VCA works in single precision, and the eigenvalue tests square the variances.
  for (Index band = 0; band < std::ssize(bands); ++band) {
    if (moments.covariance(band, band) + moments.mean[band] * moments.mean[band] < 1e50) continue;
    throw InputError(
        fmt::format("{}: band {} holds absurdly large values; is the data type, byte order, scale or "
                    "no-data value wrong?",
                    cube.name, bands[band]));
  }

  if (moments.pixels < cube.layout.pixels()) scene.require_bands(bands);
  drop_constant_bands(moments, dropped);
  refuse_if_no_band(cube, moments.bands, dropped);
  return moments;
}

}  // namespace tessera::hsi
