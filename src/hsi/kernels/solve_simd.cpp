#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <memory>
#include <numeric>
#include <utility>

#include "hsi/kernels/solve.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hsi/kernels/solve_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessera::hsi::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// A pack is one vector register.
struct VectorLanes {
  using Tag = hn::CappedTag<double, MixingModel::padding>;
  using Pack = hn::Vec<Tag>;
  static constexpr int lanes = hn::MaxLanes(Tag());

  template <class Work>
  HWY_INLINE void for_each(int count, const Work& work) const {
    for (int i = 0; i < count; ++i) work(i);
  }
  template <class Work>
  HWY_INLINE void for_packs(int count, const Work& work) const {
    for (int offset = 0; offset < count; offset += lanes) work(offset);
  }
  template <class Work>
  HWY_INLINE void once(const Work& work) const {
    work();
  }
  template <class Score>
  [[nodiscard]] HWY_INLINE int greatest(int count, const Score& score_of) const {
    const hn::RebindToSigned<Tag> keys;
    auto best = hn::Zero(keys);
    auto indices = hn::Iota(keys, 0);
    for (int offset = 0; offset < count; offset += lanes, indices += hn::Set(keys, lanes)) {
      const Pack score = score_of(offset);
      const auto key = (hn::BitCast(keys, score) | hn::Set(keys, index_mask)) - indices;
      best = hn::Max(best, hn::IfThenElseZero(hn::RebindMask(keys, score > splat(0)), key));
    }
    return index_of_key(hn::GetLane(hn::MaxOfLanes(keys, best)));
  }

  static HWY_INLINE Pack load(const double* from) { return hn::LoadU(Tag(), from); }
  static HWY_INLINE void store(Pack pack, double* to) { hn::StoreU(pack, Tag(), to); }
  static HWY_INLINE Pack splat(double value) { return hn::Set(Tag(), value); }
  static HWY_INLINE Pack less_product(Pack c, Pack a, Pack b) { return hn::NegMulAdd(a, b, c); }
  static HWY_INLINE Pack where_greater(Pack a, Pack b, Pack value) { return hn::IfThenElseZero(a > b, value); }
};

#include "hsi/kernels/active_set.inl"
#include "hsi/kernels/block_pivoting.inl"

HWY_NOINLINE HWY_FLATTEN void solve_pixel(ActiveSet<VectorLanes>& solver, const Chunk& chunk, const double* products,
                                          const Maps& maps, Index pixel) {
  solver.unmix(
      chunk.used()[pixel] != 0, chunk.squared_lengths()[pixel],
      [&](int e) { return products[e * chunk.stride + pixel]; },
      [&](int plane) -> float& { return maps.values[plane * maps.stride + pixel]; });
}

/// Pixels differ in cost, and the writer takes turns on the cores, so threads take runs as they come free.
void solve_runs(const MixingModel& model, const Chunk& chunk, const double* products, const Maps& maps, int threads,
                std::atomic<Index>& next_pixel) {
  const auto workspace = hwy::AllocateAligned<double>(model.workspace_size());
  ActiveSet<VectorLanes> active_set({}, model, workspace.get());
  const auto solve_one = [&](Index pixel) HWY_ATTR { solve_pixel(active_set, chunk, products, maps, pixel); };
  const auto for_each_run = [&](Index run, const auto& solve) HWY_ATTR {
    for (Index first = next_pixel.fetch_add(run); first < chunk.pixels; first = next_pixel.fetch_add(run))
      solve(first, static_cast<int>(std::min(run, chunk.pixels - first)));
  };
  if (model.guess == nullptr) {
    return for_each_run(16, [&](Index first, int count) HWY_ATTR {
      for (int i = 0; i < count; ++i) solve_one(first + i);
    });
  }
  BlockPivoting pivoting(model);
  for_each_run(std::clamp<Index>(divide_up(chunk.pixels, threads), 1, BlockPivoting::max_pixels),
               [&](Index first, int count)
                   HWY_ATTR { pivoting.unmix(chunk, products, maps, first, count, solve_one); });
}

}  // namespace tessera::hsi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::hsi::simd {

HWY_EXPORT(solve_runs);

void solve_nonnegative(const MixingModel& model, const Chunk& chunk, std::span<const double> products, const Maps& maps,
                       int threads) {
  std::atomic<Index> next_pixel = 0;
#pragma omp parallel num_threads(threads)
  HWY_DYNAMIC_DISPATCH(solve_runs)(model, chunk, products.data(), maps, threads, next_pixel);
}

}  // namespace tessera::hsi::simd
#endif
