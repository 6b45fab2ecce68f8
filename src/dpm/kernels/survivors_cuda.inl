// Part of rules.cpp in a CUDA build: the list of the strips that pass the pre-filter. A warp takes its places in the
// list, and counts its hypotheses, with one atomic addition each, since additions to one address take turns.

#include "engine/cuda_status.hpp"

namespace tessera::dpm::tensor {

constexpr int listing_threads = 128;
constexpr unsigned all_lanes = 0xFFFFFFFF;

__device__ __forceinline__ Index add_atomically(Index* sum, int value) {
  return static_cast<Index>(atomicAdd(reinterpret_cast<unsigned long long*>(sum), value));
}

/// A thread for each strip.
__global__ void __launch_bounds__(listing_threads)
    list_strips(TableViews tables, Vector<const Patch> patches, Index strips, SurvivingStrip* list, Index* count,
                Index* hypotheses) {
  const Index item = Index{blockIdx.x} * listing_threads + threadIdx.x;
  const auto strip = portable::strip_of(patches, item < strips ? item : strips - 1);
  const auto& rule = tables.rules[strip.patch.first_rule];
  unsigned rows = 0;
#pragma unroll
  for (int i = 0; i < strip_rows; ++i) {
    if (rule.prefilter_threshold < tables.prefilter_score(rule, strip.patch.level, strip.y + i, strip.x))
      rows |= 1U << i;
  }
  rows &= item < strips ? (1U << strip.rows) - 1 : 0;
  const unsigned listed = __ballot_sync(all_lanes, rows != 0);
  if (listed == 0) return;

  const int lane = threadIdx.x % warpSize;
  const Index first = __shfl_sync(all_lanes, lane == 0 ? add_atomically(count, __popc(listed)) : 0, 0);
  if (rows != 0) {
    list[first + __popc(listed & ((1U << lane) - 1))] = {item,    strip.patch.first_rule,    strip.patch.level,
                                                         strip.x, strip.y + __ffs(rows) - 1, strip.y + 31 - __clz(rows),
                                                         rows};
  }
  const unsigned of_model = __match_any_sync(all_lanes, rule.model);
  int passed = 0;
#pragma unroll
  for (int i = 0; i < strip_rows; ++i) passed += __popc(__ballot_sync(all_lanes, rows >> i & 1) & of_model);
  if (lane == __ffs(of_model) - 1) add_atomically(hypotheses + 2 * rule.model + 1, passed);
}

inline void list_survivors(const engine::Exec& exec, const Tables& tables, const Patches& components,
                           std::span<Index> hypotheses) {
  list_strips<<<static_cast<unsigned>(divide_up(components.strips, listing_threads)), listing_threads, 0,
                exec.cuda_stream()>>>(views_of(tables), view_of(components.patches), components.strips,
                                      components.survivors.strips.data(), components.survivors.count.data(),
                                      hypotheses.data());
  engine::detail::check_cuda(cudaGetLastError(), "dpm::list_strips");
}

}  // namespace tessera::dpm::tensor
