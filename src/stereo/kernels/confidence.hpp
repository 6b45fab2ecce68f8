#pragma once

#include "engine/device.hpp"
#include "stereo/kernels/batch.hpp"

namespace tessera::stereo {

/// A pixel is rated from 5 x 5 samples around it, 3 pixels apart.
constexpr int confidence_side = 5;
constexpr int confidence_step = 3;
constexpr int confidence_reach = confidence_side / 2 * confidence_step;
/// A sample's texture is the difference between the grey levels on its left and right, up to this, so that one edge
/// does not vouch for the blank area beside it.
constexpr int max_sample_texture = 8;
/// The samples' textures count in full from this sum on.
constexpr int full_texture = 25;

/// How far a sample's level may be from the centre's. A floor's or a road's disparity grows from row to row.
TESSERA_PORTABLE int agreement_tolerance(int dy) {
  return (1 + distance_between(dy, 0) / confidence_step) * levels_per_pixel;
}

/// The per cent of the samples that agree, scaled down where there is little texture. A measured pixel has at least 1.
TESSERA_PORTABLE int confidence_of(int agreeing_samples, int texture) {
  constexpr int samples = confidence_side * confidence_side;
  return max_of(1, 100 * agreeing_samples * min_of(texture, full_texture) / (samples * full_texture));
}

/// Queued. A sample agrees if it is measured, and near the centre's disparity. Smoothing carries
/// disparities into blank areas, where they agree but rest on nothing; hence the texture. Holes get 0.
void rate_confidence(engine::Device& device, const Pairs& pairs, std::span<const Level> levels,
                     std::span<std::uint8_t> confidence);

namespace simd {
void rate_confidence(const Pairs& pairs, std::span<const Level> levels, std::span<std::uint8_t> confidence,
                     int threads);
}  // namespace simd

}  // namespace tessera::stereo
