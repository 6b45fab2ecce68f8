#include <algorithm>
#include <array>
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

/// Raises `keys` with the pixels of the blocks [begin, end).
void search_share(const Coordinates& among, const double* directions, Index begin, Index end, std::int64_t* keys) {
  const hn::CappedTag<double, 8> tag;
  const hn::Rebind<float, decltype(tag)> stored;
  constexpr Index lanes = hn::MaxLanes(tag);
  // Two vectors of pixels share each direction's load, where there are 32 registers.
  constexpr Index vectors = lanes == 8 ? 2 : 1;
  std::array<double, directions_per_search> best_scores{};
  best_scores.fill(-1);

  const Index end_pixel = std::min(among.pixels, end * Coordinates::block);
  for (Index pixel = begin * Coordinates::block; pixel < end_pixel; pixel += vectors * lanes) {
    const float* rows = among.at(pixel);
    const float* ahead = among.at(std::min(pixel + 2 * Coordinates::block, end_pixel - 1));
    hn::Vec<decltype(tag)> sums[directions_per_search * vectors];
    for (auto& sum : sums) sum = hn::Zero(tag);
    for (Index dimension = 0; dimension < among.dimensions; ++dimension) {
      __builtin_prefetch(ahead + dimension * Coordinates::block);
      for (Index v = 0; v < vectors; ++v) {
        const auto coordinates =
            hn::PromoteTo(tag, hn::LoadU(stored, rows + dimension * Coordinates::block + v * lanes));
        for (int d = 0; d < directions_per_search; ++d) {
          auto& sum = sums[v * directions_per_search + d];
          sum = hn::MulAdd(coordinates, hn::Set(tag, directions[dimension * directions_per_search + d]), sum);
        }
      }
    }
#pragma GCC unroll 16
    for (Index i = 0; i < directions_per_search * vectors; ++i) {
      const Index d = i % directions_per_search;
      const Index first = i / directions_per_search * lanes;
      const float* weights = rows + among.dimensions * Coordinates::block + first;
      // Pixels come in rising order, so only a greater score can give a greater key.
      const auto score = hn::PromoteTo(tag, hn::LoadU(stored, weights)) * hn::Abs(sums[i]);
      if (HWY_LIKELY(hn::AllFalse(tag, score > hn::Set(tag, best_scores[d])))) continue;
      std::array<double, 8> scores{};
      hn::StoreU(score, tag, scores.data());
      for (Index lane = 0; lane < std::min(lanes, end_pixel - pixel - first); ++lane) {
        if (weights[lane] == 0) continue;
        best_scores[d] = std::max(best_scores[d], scores[lane]);
        keys[d] = std::max(keys[d], extreme_key(scores[lane], among.first_pixel + pixel + first + lane));
      }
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
