#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>
#include <vector>

#include "base/thread_share.hpp"
#include "hsi/kernels/extremes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hsi/kernels/extremes_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessera::hsi::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, 16>;
constexpr Index lanes = hn::MaxLanes(Floats());

/// Raises `key` with the pixels of one vector. Returns a score that the best pixel so far is sure to reach.
HWY_NOINLINE float raise_key(const Coordinates& among, Index first, const double* direction, std::int64_t& key) {
  const float* const rows = among.at(first);
  std::array<double, lanes> sums{};
  for (Index dimension = 0; dimension < among.dimensions; ++dimension) {
    for (Index lane = 0; lane < lanes; ++lane)
      sums[lane] += rows[dimension * Coordinates::block + lane] * direction[dimension * directions_per_search];
  }
  for (Index lane = 0; lane < std::min(lanes, among.pixels - first); ++lane) {
    const double weight = rows[among.dimensions * Coordinates::block + lane];
    if (weight != 0) key = std::max(key, extreme_key(weight * std::abs(sums[lane]), among.first_pixel + first + lane));
  }
  return key == 0 ? -1 : std::bit_cast<float>(static_cast<std::int32_t>((key >> 32) - 1));
}

/// Raises `keys` with the pixels of the blocks [begin, end). It bounds their scores in single precision, which takes
/// half as long, and finds the exact ones only where a bound exceeds the best so far.
void search_share(const Coordinates& among, const double* directions, Index begin, Index end, std::int64_t* keys) {
  const Floats tag;
  // Two vectors of pixels share each direction's load, where there are 32 registers.
  constexpr Index vectors = lanes == 16 ? 2 : 1;
  const Index dimensions = among.dimensions;
  const std::vector<float> factors(directions, directions + dimensions * directions_per_search);
  // A sum's rounding error is under this share of the sum of the coordinates' magnitudes, and the rest is for
  // underflow.
  float error_share = 0;
  for (const float factor : factors) error_share = std::max(error_share, std::abs(factor));
  error_share *= static_cast<float>(dimensions + 4) * FLT_EPSILON;
  const auto min_error = hn::Set(tag, FLT_MIN * static_cast<float>(dimensions));
  std::array<float, directions_per_search> best_scores{};
  best_scores.fill(-1);

  const Index end_pixel = std::min(among.pixels, end * Coordinates::block);
  for (Index pixel = begin * Coordinates::block; pixel < end_pixel; pixel += vectors * lanes) {
    const float* rows = among.at(pixel);
    const float* ahead = among.at(std::min(pixel + 2 * Coordinates::block, end_pixel - 1));
    hn::Vec<Floats> sums[vectors][directions_per_search];
    hn::Vec<Floats> magnitudes[vectors];
#pragma GCC unroll 2
    for (Index v = 0; v < vectors; ++v) {
      magnitudes[v] = hn::Zero(tag);
#pragma GCC unroll 8
      for (auto& sum : sums[v]) sum = hn::Zero(tag);
    }
    for (Index dimension = 0; dimension < dimensions; ++dimension) {
#pragma GCC unroll 2
      for (Index v = 0; v < vectors; ++v) {
        __builtin_prefetch(ahead + dimension * Coordinates::block + v * lanes);
        const auto coordinates = hn::LoadU(tag, rows + dimension * Coordinates::block + v * lanes);
        magnitudes[v] += hn::Abs(coordinates);
#pragma GCC unroll 8
        for (int d = 0; d < directions_per_search; ++d)
          sums[v][d] =
              hn::MulAdd(coordinates, hn::Set(tag, factors[dimension * directions_per_search + d]), sums[v][d]);
      }
    }
    // A bit for each vector and direction. Pixels come in rising order, so only a greater score gives a greater key.
    unsigned candidates = 0;
#pragma GCC unroll 2
    for (Index v = 0; v < vectors; ++v) {
      const auto weights = hn::LoadU(tag, rows + dimensions * Coordinates::block + v * lanes);
      const auto error = hn::MulAdd(magnitudes[v], hn::Set(tag, error_share), min_error);
#pragma GCC unroll 8
      for (int d = 0; d < directions_per_search; ++d) {
        if (HWY_UNLIKELY(!hn::AllTrue(tag, weights * (hn::Abs(sums[v][d]) + error) <= hn::Set(tag, best_scores[d]))))
          candidates |= 1U << (v * directions_per_search + d);
      }
    }
    for (; candidates != 0; candidates &= candidates - 1) {
      const int d = std::countr_zero(candidates) % directions_per_search;
      const Index first = pixel + std::countr_zero(candidates) / directions_per_search * lanes;
      best_scores[d] = raise_key(among, first, directions + d, keys[d]);
    }
  }
}

}  // namespace tessera::hsi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::hsi::simd {

HWY_EXPORT(search_share);

void find_extremes(const Coordinates& among, const double* directions, std::int64_t* keys, int threads) {
  std::vector<std::array<std::int64_t, directions_per_search>> keys_of_thread(threads);
  share_among_threads(divide_up(among.pixels, Coordinates::block), threads, [&](Index thread, Index begin, Index end) {
    HWY_DYNAMIC_DISPATCH(search_share)(among, directions, begin, end, keys_of_thread[thread].data());
  });
  for (int d = 0; d < directions_per_search; ++d) {
    keys[d] = 0;
    for (const auto& found : keys_of_thread) keys[d] = std::max(keys[d], found[d]);
  }
}

}  // namespace tessera::hsi::simd
#endif
