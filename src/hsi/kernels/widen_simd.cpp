#include <cmath>

#include "base/thread_share.hpp"
#include "hsi/kernels/widen.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hsi/kernels/widen_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessera::hsi::simd::HWY_NAMESPACE {

// The portable loops vectorise as they stand; the twin compiles them for each instruction set.
#include "hsi/kernels/widen_pixels.inl"

void widen_share(const Widening& job, Index begin, Index end) {
  const auto rows = [&chunk = job.chunk](Index row, Index pixel) -> double& { return chunk.row(row)[pixel]; };
  with_sample_type(job.stored.layout.type,
                   [&](auto sample) HWY_ATTR { widen_pixels<256, decltype(sample)>(job, rows, begin, end); });
}

}  // namespace tessera::hsi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::hsi::simd {

HWY_EXPORT(widen_share);

void widen(const Widening& widening, int threads) {
  share_among_threads(widening.chunk.pixels, threads, [&](Index /*thread*/, Index begin, Index end) {
    HWY_DYNAMIC_DISPATCH(widen_share)(widening, begin, end);
  });
}

}  // namespace tessera::hsi::simd
#endif
