// The left-right check, a row at a time. The compiler's vectors work out the claims, which then stay in the cache.

#include <vector>

#include "base/thread_share.hpp"
#include "stereo/kernels/refine.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stereo/kernels/claims_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessera::stereo::simd::HWY_NAMESPACE {

/// The rows [begin, end) of the batch.
void check_rows(int columns, int min_disparity, const Winners& winners, Index begin, Index end) {
  std::vector<std::int32_t> claims(columns);
  std::vector<std::int32_t> claimed(columns);
  // A match outside the right image claims a place past the row, which a better claim holds already.
  std::vector<std::int32_t> best(2 * Index{columns}, -1);
  for (Index row = begin; row < end; ++row) {
    Level* const levels = winners.levels + row * columns;
    const std::uint16_t* const costs = winners.costs + row * columns;
    for (int x = 0; x < columns; ++x) {
      const int winner = winner_of(levels[x]);
      const int right_x = x - min_disparity - winner;
      claims[x] = costs[x] * max_disparities + winner;
      claimed[x] = (levels[x] | right_x | (columns - 1 - right_x)) < 0 ? columns + x : right_x;
      best[x] = INT32_MAX;
    }
    for (int x = 0; x < columns; ++x) best[claimed[x]] = min_of(best[claimed[x]], claims[x]);
    for (int x = 0; x < columns; ++x) claimed[x] = best[claimed[x]];
    for (int x = 0; x < columns; ++x) levels[x] = claimed[x] == claims[x] ? levels[x] : no_level;
  }
}

}  // namespace tessera::stereo::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::stereo::simd {

HWY_EXPORT(check_rows);

void check_left_right(const Pairs& pairs, int min_disparity, const Winners& winners, int threads) {
  share_among_threads(pairs.frames * pairs.size.rows, threads, [&](int /*thread*/, Index begin, Index end) {
    HWY_DYNAMIC_DISPATCH(check_rows)(static_cast<int>(pairs.size.columns), min_disparity, winners, begin, end);
  });
}

}  // namespace tessera::stereo::simd
#endif
