#include <algorithm>
#include <array>
#include <limits>
#include <vector>

#include "dpm/kernels/features.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dpm/kernels/features_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessera::dpm::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Vectors run past the ends of rows by fewer values than this.
constexpr int slack = 32;

#include "dpm/kernels/lane_sums.inl"
#include "dpm/kernels/pixel_rows.inl"
// The cells are made of those rows' gradients.
#include "dpm/kernels/cell_rows.inl"

/// Makes share `band` of `bands` of an image's levels and of its half. No sum depends on where the bands are cut.
void compute_band(const PyramidPlan& plan, const FeatureArrays& arrays, int index, int band, int bands) {
  const auto& image = plan.images[index];
  const auto share = [&](int rows, int edge) { return static_cast<int>(Index{rows} * edge / bands); };
  const auto stored = [&](const ShrunkImage& half) {
    return arrays.samples.data() + 3 * (half.first_pixel - plan.images[plan.stage_ends.front()].first_pixel);
  };

  int first_row = image.y.to;
  int end_row = 0;
  std::vector<CellRows> levels;
  for (int i = 0; i < image.levels; ++i) {
    const auto& level = plan.levels[image.first_level + i];
    if (level.columns == 0 || share(level.rows, band) == share(level.rows, band + 1)) continue;
    const auto& cells = levels.emplace_back(level, share(level.rows, band), share(level.rows, band + 1),
                                            arrays.features.data() + level.first_cell * cell_features);
    first_row = std::min(first_row, cells.first_pixel_row() - 1);
    end_row = std::max(end_row, cells.end_pixel_row() + 1);
  }
  const auto half = image.half < 0 ? ShrunkImage{} : plan.images[image.half];
  int half_row = share(half.y.to, band);
  const int end_half_row = share(half.y.to, band + 1);
  if (half_row < end_half_row) {
    first_row = std::min(first_row, taps_of(half.y, half_row).first);
    end_row = std::max(end_row, taps_of(half.y, end_half_row - 1).first + Taps::count);
  }

  const int last_row = image.y.to - 1;
  const int pitch = image.x.to + slack;
  std::vector<double> ring(image.source < 0 ? 3 * 3 * pitch : 0);
  const auto row_at = [&](int y, int channel) {
    y = std::min(y, last_row);
    return image.source < 0 ? ring.data() + Index{y % 3 * 3 + channel} * pitch
                            : stored(image) + channel * image.pixels() + Index{y} * image.x.to;
  };
  RowShrinker shrinker(image.source < 0 ? image.x : Shrinking{});
  RowShrinker halver(half.x);
  GradientRow gradients(image.x.to);

  for (int y = first_row; y < end_row; ++y) {
    if (image.source < 0 && y <= last_row) {
      const auto taps = taps_of(image.y, y);
      shrinker.shrink(
          taps,
          [&](int tap, Index channel) {
            const int row = std::min(taps.first + tap, image.y.from - 1);
            return arrays.planar.data() + (channel * image.y.from + row) * image.x.from;
          },
          [&](int channel) { return row_at(y, channel); });
    }
    if (y < first_row + 2) continue;
    for (; half_row < end_half_row && taps_of(half.y, half_row).first + 2 == y; ++half_row) {
      halver.shrink(
          taps_of(half.y, half_row),
          [&](int tap, int channel) -> const double* { return row_at(y - 2 + tap, channel); },
          [&](int channel) { return stored(half) + channel * half.pixels() + Index{half_row} * half.x.to; });
    }
    // A grid of cells may be taller than its image; the last gradients then vote again.
    if (y <= last_row && !levels.empty())
      gradients.compute([&](int below, int channel) { return row_at(y - 1 + below, channel); });
    for (auto& cells : levels) cells.add_row(y - 1, gradients);
  }
}

}  // namespace tessera::dpm::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::dpm::simd {

HWY_EXPORT(compute_band);

FeatureNeeds feature_needs(const PyramidPlan& plan) {
  if (plan.stage_ends.size() == 1) return {};
  return {.samples = 3 * (plan.pixels - plan.images[plan.stage_ends.front()].first_pixel)};
}

void compute_features(const PyramidPlan& plan, const FeatureArrays& arrays, int threads) {
  // Neighbouring bands both make some 30 rows.
  constexpr int min_band_rows = 64;
  int first = 0;
  for (const int end : plan.stage_ends) {
    Index pixels = 0;
    for (int image = first; image < end; ++image) pixels += plan.images[image].pixels();
    std::vector<std::array<int, 3>> tasks;
    for (int image = first; image < end; ++image) {
      const auto wanted = static_cast<int>(divide_up(plan.images[image].pixels() * threads, pixels));
      const int bands = std::max(1, std::min(wanted, plan.images[image].y.to / min_band_rows));
      for (int band = 0; band < bands; ++band) tasks.push_back({image, band, bands});
    }
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (const auto& task : tasks) HWY_DYNAMIC_DISPATCH(compute_band)(plan, arrays, task[0], task[1], task[2]);
    first = end;
  }
}

}  // namespace tessera::dpm::simd
#endif
