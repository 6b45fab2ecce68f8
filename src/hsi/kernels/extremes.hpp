#pragma once

#include <cstdint>
#include <cstring>
#include <span>

#include "engine/device.hpp"
#include "hsi/kernels/chunk.hpp"

// VCA's kernels. All pointers are to device memory, and all calls are queued.
namespace tessera::hsi {

/// Consecutive pixels in the signal subspace, in single precision, as (block, row, pixel of the block). The rows are
/// the coordinates, then a weight that multiplies the pixel's scores: 0 for a pixel that may not be chosen.
struct Coordinates {
  static constexpr Index block = 32;

  float* values;
  Index dimensions;
  Index pixels;
  Index first_pixel;  ///< counted from the start of the cube

  [[nodiscard]] static constexpr Index size(Index dimensions, Index pixels) {
    return round_up(pixels, block) * (dimensions + 1);
  }
  /// The pixel's first coordinate; the other rows follow `block` apart.
  [[nodiscard]] TESSERA_PORTABLE float* at(Index pixel) const {
    return values + pixel / block * block * (dimensions + 1) + pixel % block;
  }
};

/// The divisor is 1 for the mean pixel. A black pixel has no direction, and noise would make it the most extreme.
constexpr double min_divisor = 1e-6;

/// `store_coordinates` for one pixel, whose rows are `projected(row)` and `stored(row)`. Returns the squared length
/// that counts towards the greatest, or 0.
template <class Projected, class Stored>
TESSERA_PORTABLE double store_pixel(Index dimensions, bool projective, bool divides, double used,
                                    const Projected& projected, const Stored& stored) {
  for (Index row = 0; row < dimensions; ++row) stored(row) = static_cast<float>(projected(row));
  const double divisor = divides ? projected(dimensions) : used;
  stored(dimensions) = divisor > min_divisor ? static_cast<float>(1 / divisor) : 0;
  if (projective) return 0;
  stored(dimensions - 1) = 1;
  double square = 0;
  for (Index row = 0; row + 1 < dimensions; ++row) square += static_cast<double>(stored(row)) * stored(row);
  return square;
}

/// Stores projected pixels as those of `to` from `first`. `chunk` has `to.dimensions` bands, and one more for the
/// divisor where it `divides`. Unless it is `projective`, the last coordinate is set to 1, and `greatest_square` rises
/// to the greatest squared length of the rest.
void store_coordinates(engine::Device& device, const Chunk& chunk, bool projective, bool divides, const Coordinates& to,
                       Index first, std::span<double> greatest_square);

/// Copies the rows of the listed pixels (counted from the start of the cube) that `from` holds to (listed, row).
void gather_coordinates(engine::Device& device, const Coordinates& from, std::span<const Index> pixels,
                        std::span<double> rows);

constexpr int directions_per_search = 8;

/// Orders pixels by score, then by lowest index. Rounding the score to single precision turns near-ties into ties.
/// 0 stands for no pixel.
TESSERA_PORTABLE std::int64_t extreme_key(double score, Index pixel) {
  const auto rounded = static_cast<float>(score);
  std::int32_t bits = 0;
  memcpy(&bits, &rounded, sizeof(bits));
  return (std::int64_t{bits} + 1) << 32 | (0xFFFFFFFF - pixel);
}
TESSERA_PORTABLE Index pixel_of_key(std::int64_t key) { return 0xFFFFFFFF - (key & 0xFFFFFFFF); }

/// For each of the (dimension, directions_per_search) `directions`, sets `keys` to the greatest `extreme_key` of
/// `weight * |direction . pixel|`. The directions must hold single-precision values: every product is then exact, so
/// the scores are the same to the bit on all back ends, with or without fused multiply-add.
void find_extremes(engine::Device& device, const Coordinates& among, std::span<const double> directions,
                   std::span<std::int64_t> keys);

/// Copies the rows of each key's pixel to (key, row), as the bits of doubles. A key of 0 is passed over.
void gather_extremes(engine::Device& device, const Coordinates& among, std::span<const std::int64_t> keys,
                     std::span<std::int64_t> rows);

/// Sets `key` to the greatest `extreme_key` of the length of a pixel along the (axis, dimension) `axes`.
void find_farthest(engine::Device& device, const Coordinates& among, std::span<const double> axes,
                   std::span<std::int64_t> key);

namespace simd {
void find_extremes(const Coordinates& among, const double* directions, std::int64_t* keys, int threads);
}

}  // namespace tessera::hsi
