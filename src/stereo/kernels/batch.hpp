#pragma once

#include <cstdint>
#include <span>

#include "base/image.hpp"
#include "stereo/settings.hpp"

namespace tessera::stereo {

/// Grey pairs on the device. Each is its left image, its right image, and a byte that is 0 if it could not be read.
struct Pairs {
  std::uint8_t* grey;
  ImageSize size;
  Index frames;

  static TESSERA_PORTABLE Index bytes_per_pair(ImageSize size) { return round_up(2 * size.pixels() + 1, 16); }
  [[nodiscard]] TESSERA_PORTABLE std::uint8_t* image(Index frame, int side) const {
    return grey + frame * bytes_per_pair(size) + side * size.pixels();
  }
  [[nodiscard]] TESSERA_PORTABLE std::uint8_t& is_readable(Index frame) const { return *image(frame, 2); }
};

/// A disparity less the first, in sixteenths of a pixel.
using Level = std::int16_t;
constexpr int levels_per_pixel = 16;
constexpr Level no_level = -1;

/// For each pixel of a batch, as (frame, y, x).
struct Winners {
  Level* levels;
  std::uint16_t* costs;
  Index pixels;
};

TESSERA_PORTABLE int min_of(int a, int b) { return a < b ? a : b; }
TESSERA_PORTABLE int max_of(int a, int b) { return a < b ? b : a; }
TESSERA_PORTABLE int distance_between(int a, int b) { return a < b ? b - a : a - b; }
TESSERA_PORTABLE int clamped(int place, int extent) { return max_of(0, min_of(place, extent - 1)); }

/// The vertex of the parabola through a winner's cost and its neighbours', in levels from -7 to 8. A winner is the
/// first of equals, so `before` exceeds `best`.
TESSERA_PORTABLE int subpixel_offset(int before, int best, int after) {
  const auto rise = static_cast<unsigned>(before - best);
  const unsigned both = rise + static_cast<unsigned>(after - best);
  return max_of(1, static_cast<int>((2 * levels_per_pixel * rise + both) / (2 * both))) - levels_per_pixel / 2;
}

/// The winner that `subpixel_offset` started from.
TESSERA_PORTABLE int winner_of(int level) { return (level + levels_per_pixel / 2 - 1) / levels_per_pixel; }

constexpr int census_radius = 3;

TESSERA_PORTABLE constexpr int bits_of(Pattern pattern) {
  return pattern == Pattern::checker24 ? 24 : pattern == Pattern::grid16 ? 16 : 48;
}

TESSERA_PORTABLE constexpr bool compares(Pattern pattern, int dy, int dx) {
  if (pattern == Pattern::grid16) return dy % 2 != 0 && dx % 2 != 0;
  return (dy != 0 || dx != 0) && (pattern == Pattern::dense48 || (dy + dx) % 2 == 0);
}

}  // namespace tessera::stereo
