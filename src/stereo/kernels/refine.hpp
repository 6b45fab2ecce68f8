#pragma once

#include "base/lines.hpp"
#include "engine/device.hpp"
#include "stereo/kernels/batch.hpp"

// The steps after the winners are chosen, in their order. All are queued. Scratch arrays have an entry for each pixel.
namespace tessera::stereo {

/// Counts each frame's winners at the first and at the last disparity, in these `rows`.
void count_range_ends(engine::Device& device, const Pairs& pairs, LineRange rows, const Winners& winners,
                      int disparities, std::span<std::uint32_t> counts);

/// Where several left pixels match one right pixel, the cheapest keeps its match. So does none outside the image.
void check_left_right(engine::Device& device, const Pairs& pairs, int min_disparity, const Winners& winners,
                      std::span<std::int32_t> claims);

/// Neighbours belong to one patch if they differ by no more than this.
constexpr int max_step_in_patch = 2 * levels_per_pixel;

struct PatchScratch {
  std::span<std::uint16_t> run_lengths;
  std::span<std::int32_t> parents;
  std::span<std::int32_t> sizes;
};

void remove_speckles(engine::Device& device, const Pairs& pairs, int min_pixels, std::span<Level> levels,
                     const PatchScratch& scratch);

void mark_measured(engine::Device& device, const Pairs& pairs, std::span<const Level> levels,
                   std::span<std::uint8_t> measured);

/// A hole in a row is mostly background that the right camera cannot see, so it takes the farther of its two ends.
void fill_holes(engine::Device& device, const Pairs& pairs, std::span<const std::uint8_t> measured,
                std::span<Level> levels);

/// The median has 5 x 5 samples, at 0, 1 and 4 pixels either way.
constexpr int median_side = 5;
constexpr int median_reach = 4;
TESSERA_PORTABLE constexpr int median_offset(int sample) {
  return (sample - 2) * (sample < 2 ? 2 - sample : sample - 2);
}
/// A sample weighs this, less the difference between its grey level and the centre's, so that edges stay in place.
constexpr int median_full_weight = 32;

/// The least level at or below which half of the weight lies. Holes stay, and weigh nothing.
void take_median(engine::Device& device, const Pairs& pairs, std::span<const Level> levels, std::span<Level> medians);

namespace simd {
void check_left_right(const Pairs& pairs, int min_disparity, const Winners& winners, int threads);
void remove_speckles(const Pairs& pairs, int min_pixels, std::span<Level> levels, const PatchScratch& scratch,
                     int threads);
void fill_holes(const Pairs& pairs, std::span<Level> levels, int threads);
void take_median(const Pairs& pairs, std::span<const Level> levels, std::span<Level> medians, int threads);
}  // namespace simd

}  // namespace tessera::stereo
