// Kokkos reduces eight keys through a tree in shared memory, which takes longer than finding them. Here each warp
// reduces in registers, and each block raises the keys in memory once.

#include "engine/cuda_status.hpp"
#include "hsi/kernels/warp_cuda.hpp"

namespace tessera::hsi::cuda {

constexpr int threads_per_block = 512;
using Key = unsigned long long;

__global__ void __launch_bounds__(threads_per_block) raise_keys(portable::ExtremeSearch search, Key* keys) {
  __shared__ Key of_warps[threads_per_block / warp_size][directions_per_search];
  portable::ExtremeSearch::Keys own{};
  const Index pixel = Index{blockIdx.x} * threads_per_block + threadIdx.x;
  const double weight = pixel < search.among.pixels ? search.rows(search.among.dimensions, pixel) : 0;
  if (weight != 0) {
    portable::ExtremeSearch::Sums sums = {};
#pragma unroll 8
    for (int dimension = 0; dimension < search.among.dimensions; ++dimension) search.add(pixel, dimension, sums);
    search.raise(pixel, weight, sums, own);
  }
#pragma unroll
  for (int d = 0; d < directions_per_search; ++d) {
    const Key best = greatest_in_warp(own.of[d]);
    if (threadIdx.x % warp_size == 0) of_warps[threadIdx.x / warp_size][d] = best;
  }
  __syncthreads();
  if (threadIdx.x >= directions_per_search) return;
  Key best = 0;
  for (const auto& of_warp : of_warps) best = max(best, of_warp[threadIdx.x]);
  atomicMax(keys + threadIdx.x, best);
}

void find_extremes(engine::Device& device, const portable::ExtremeSearch& search, std::int64_t* keys) {
  device.zero(keys, bytes_of<std::int64_t>(directions_per_search));
  if (search.among.pixels == 0) return;
  raise_keys<<<divide_up(search.among.pixels, threads_per_block), threads_per_block, 0,
               engine::exec_of(device).cuda_stream()>>>(search, reinterpret_cast<Key*>(keys));
  engine::detail::check_cuda(cudaGetLastError(), "hsi::raise_keys");
}

}  // namespace tessera::hsi::cuda
