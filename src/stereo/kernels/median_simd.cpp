// The weighted median by bisection, with a pixel to each lane.

#include <vector>

#include "base/thread_share.hpp"
#include "stereo/kernels/refine.hpp"
#include "stereo/kernels/signature_row.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stereo/kernels/median_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessera::stereo::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// `levels` and `greys` point into the first of the rows that are sampled.
HWY_INLINE void take_medians(const Level* levels, const Level* greys, Index stride, Level* medians) {
  constexpr int samples = median_side * median_side;
  const hn::CappedTag<Level, widest_vector / 2> tag;
  const hn::RebindToUnsigned<decltype(tag)> natural;
  const auto none = hn::Set(tag, no_level);
  const auto own = hn::LoadU(tag, levels + median_side / 2 * stride);
  const auto centre = hn::LoadU(tag, greys + median_side / 2 * stride);
  hn::Vec<decltype(tag)> values[samples];
  hn::Vec<decltype(tag)> weights[samples];
  auto total = hn::Zero(tag);
  auto low = own;
  auto high = own;
#pragma GCC unroll 25
  for (int k = 0; k < samples; ++k) {
    const Index place = k / median_side * stride + median_offset(k % median_side);
    const auto value = hn::LoadU(tag, levels + place);
    const auto apart = hn::BitCast(natural, hn::Abs(hn::LoadU(tag, greys + place) - centre));
    const auto likeness = hn::BitCast(tag, hn::SaturatedSub(hn::Set(natural, median_full_weight), apart));
    values[k] = value;
    weights[k] = hn::IfThenElseZero(value > none, likeness);
    total += weights[k];
    low = hn::Min(low, value);
    high = hn::Max(high, value);
  }
  const auto half = hn::ShiftRight<1>(total);
  while (!hn::AllFalse(tag, low < high)) {
    const auto middle = hn::ShiftRight<1>(low + high);
    auto beyond = hn::Zero(tag);
#pragma GCC unroll 25
    for (int k = 0; k < samples; ++k) beyond += hn::IfThenElseZero(values[k] > middle, weights[k]);
    const auto lies_beyond = beyond > half;
    low = hn::IfThenElse(lies_beyond, middle - none, low);
    high = hn::IfThenElse(lies_beyond, high, middle);
  }
  hn::StoreU(hn::IfThenElse(own > none, low, none), tag, medians);
}

/// The rows [begin, end) of the batch.
void take_median_of_rows(const Pairs& pairs, const Level* levels, Level* medians, Index begin, Index end) {
  const auto [rows, columns] = pairs.size;
  const auto width = static_cast<int>(columns);
  const Index stride = columns + widest_vector;
  std::vector<Level> padded((2 * median_side + 1) * stride);
  Level* const greys = &padded[median_side * stride];
  Level* const found = greys + median_side * stride;
  for (Index row = begin; row < end; ++row) {
    const Index frame = row / rows;
    for (int k = 0; k < median_side; ++k) {
      const int y = clamped(static_cast<int>(row % rows) + median_offset(k), static_cast<int>(rows));
      copy_clamped(levels + (frame * rows + y) * columns, width, -median_reach, width + median_reach,
                   &padded[k * stride]);
      copy_clamped(pairs.image(frame, 0) + y * columns, width, -median_reach, width + median_reach, greys + k * stride);
    }
    for (Index x = 0; x < columns; x += hn::MaxLanes(hn::CappedTag<Level, widest_vector / 2>())) {
      take_medians(&padded[median_reach + x], greys + median_reach + x, stride, found + x);
    }
    std::copy_n(found, columns, medians + row * columns);
  }
}

}  // namespace tessera::stereo::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::stereo::simd {

HWY_EXPORT(take_median_of_rows);

void take_median(const Pairs& pairs, std::span<const Level> levels, std::span<Level> medians, int threads) {
  share_among_threads(pairs.frames * pairs.size.rows, threads, [&](int /*thread*/, Index begin, Index end) {
    HWY_DYNAMIC_DISPATCH(take_median_of_rows)(pairs, levels.data(), medians.data(), begin, end);
  });
}

}  // namespace tessera::stereo::simd
#endif
