#pragma once

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include <cstdint>

namespace tessera::hsi::cuda {

constexpr int warp_size = 32;

using Warp = cooperative_groups::thread_block_tile<warp_size>;

__device__ inline Warp this_warp() {
  return cooperative_groups::tiled_partition<warp_size>(cooperative_groups::this_thread_block());
}

/// Of keys that are not negative. The hardware reduces 32 bits at a time.
__device__ inline std::int64_t greatest_in_warp(std::int64_t key) {
  const auto greatest = [](unsigned value) {
    return cooperative_groups::reduce(this_warp(), value, cooperative_groups::greater<unsigned>());
  };
  const auto high = static_cast<unsigned>(key >> 32);
  const unsigned best_high = greatest(high);
  return std::int64_t{best_high} << 32 | greatest(high == best_high ? static_cast<unsigned>(key) : 0);
}

}  // namespace tessera::hsi::cuda
