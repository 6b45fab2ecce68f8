#pragma once

#include "stereo/kernels/census.hpp"
#include "stereo/strips.hpp"

namespace tessera::stereo {

/// The penalties of a step along a path. They fall where the grey level changes, since depth often does too.
struct Penalties {
  std::uint8_t by_one;
  std::uint8_t by_more;
};

inline Penalties penalties_at(int grey_step, const Smoothing& smoothing) {
  constexpr int step_that_halves_p1 = 24;
  constexpr int step_that_halves_p2 = 8;
  const int by_one = smoothing.p1 * step_that_halves_p1 / (step_that_halves_p1 + grey_step);
  const int by_more = smoothing.p2 * step_that_halves_p2 / (step_that_halves_p2 + grey_step);
  return {static_cast<std::uint8_t>(by_one), static_cast<std::uint8_t>(max_of(by_one, by_more))};
}

/// The mean of a window's costs is their sum times this, over 2^16.
TESSERA_PORTABLE unsigned window_reciprocal(int window) { return divide_up(1 << 16, Index{window} * window); }

/// One strip of every frame of a batch, as (frame, plane, y, x, disparity): the pixels' costs, and then each path's.
struct Volumes {
  static constexpr int depth_step = 16;

  std::uint8_t* bytes;
  StripRows strip;
  int columns;
  int depth;  ///< the disparities, padded to a multiple of `depth_step`
  int paths;

  static Index bytes_per_row(Index columns, int disparities, int paths) {
    return (1 + paths) * columns * round_up(disparities, depth_step);
  }
  [[nodiscard]] TESSERA_PORTABLE int rows() const { return strip.bottom - strip.top; }
  [[nodiscard]] TESSERA_PORTABLE Index plane_bytes() const { return Index{rows()} * columns * depth; }
  [[nodiscard]] TESSERA_PORTABLE Index place(Index frame, int y, int x) const {
    return frame * (1 + paths) * plane_bytes() + (Index{y - strip.top} * columns + x) * depth;
  }
  [[nodiscard]] TESSERA_PORTABLE std::uint8_t* costs(Index frame, int y, int x) const {
    return bytes + place(frame, y, x);
  }
  /// From a pixel's costs to its costs along `path`.
  [[nodiscard]] TESSERA_PORTABLE Index offset_of(int path) const { return (1 + path) * plane_bytes(); }
};

/// Queued. Semi-global matching of one strip. `penalties` has one entry for each step of grey level.
void match_strip(engine::Device& device, const Pairs& pairs, const Signatures& signatures, const Search& search,
                 std::span<const Penalties> penalties, const Volumes& volumes, bool subpixel, const Winners& winners);

namespace simd {

Index strip_scratch_bytes(Index columns, const Strips& strips, const Search& search);
/// `transform`, and `match_strip` for every strip. Each strip in work takes `strip_scratch_bytes` of `scratch`. Where
/// there are fewer strips than threads, or room for fewer, threads share them.
void match_strips(const Pairs& pairs, const Strips& strips, const Settings& settings, const Winners& winners,
                  std::span<std::byte> scratch, int threads);

}  // namespace simd
}  // namespace tessera::stereo
