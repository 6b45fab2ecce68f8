#pragma once

#include "engine/device.hpp"
#include "stereo/cameras.hpp"
#include "stereo/kernels/batch.hpp"

// The first and the last step of a batch. All are queued.
namespace tessera::stereo {

/// Where a rectified pixel lies in its raw image, in 256ths of a pixel.
struct RawPlace {
  static constexpr int fraction_bits = 8;
  static constexpr std::int32_t unseen = -1;

  std::int32_t x;
  std::int32_t y;
};

/// Interpolates bilinearly. `places` is (side, y, x); what a camera does not see is black.
void rectify(engine::Device& device, const Pairs& raw, std::span<const RawPlace> places, const Pairs& rectified);

/// A batch's results, each as (frame, y, x). Empty where it is not wanted.
struct Maps {
  std::span<float> disparity;
  std::span<float> depth;
  std::span<std::uint32_t> range_ends;  ///< as (frame, end)
  std::span<std::uint8_t> valid;
  std::span<std::uint8_t> confidence;
  std::span<std::uint8_t> left;
  std::span<std::uint8_t> right;
};

/// Leaves NaN where a pixel has no level, its pair could not be read, or `places`, if given, say that it is unseen.
void store_maps(engine::Device& device, const Pairs& pairs, std::span<const Level> levels, int min_disparity,
                std::span<const RawPlace> places, const DepthScale& scale, const Maps& maps);

}  // namespace tessera::stereo
