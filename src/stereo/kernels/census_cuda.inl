// Block matching with two sums to a register. A thread takes a column of a band of rows and 16 disparities at a time:
// it keeps the column's running sums, and gets its neighbours' through shared memory.

#include "engine/cuda_status.hpp"

namespace tessera::stereo::cuda {

constexpr int band_rows = 16;
constexpr int max_threads = 256;
constexpr int run_length = 16;

/// Adds the distances of a row to the sums of one column, or takes them off.
template <int words, bool near_edge, int sign>
__device__ __forceinline__ void add_row(const Signatures& signatures, const std::uint32_t* left_row, int x, int right_x,
                                        unsigned clips, unsigned (&sums)[run_length / 2]) {
  const std::uint32_t* right_row = left_row + words * signatures.pixels();
  unsigned pairs[run_length / 2] = {};
#pragma unroll
  for (int word = 0; word < words; ++word) {
    const std::uint32_t left = __ldg(left_row + word * signatures.pixels() + x);
    const std::uint32_t* right = right_row + word * signatures.pixels() + (near_edge ? 0 : right_x);
#pragma unroll
    for (int k = 0; k < run_length; ++k) {
      const int place = near_edge ? clamped(right_x - k, signatures.columns) : -k;
      pairs[k / 2] += differing_bits(left, __ldg(right + place)) << (k % 2 * 16);
    }
  }
#pragma unroll
  for (int k = 0; k < run_length / 2; ++k) sums[k] += static_cast<unsigned>(sign) * __vminu2(pairs[k], clips);
}

/// `fixed_radius` is negative where the radius is known only at run time.
template <int words, int fixed_radius>
__global__ void __launch_bounds__(max_threads) choose_blocks(Signatures signatures, Search search, Winners winners) {
  __shared__ uint4 column_sums[2][2][max_threads];
  __shared__ unsigned best[band_rows][max_threads];
  const int radius = fixed_radius < 0 ? search.radius() : fixed_radius;
  const int thread = threadIdx.x;
  const int unclamped_x = blockIdx.x * (blockDim.x - 2 * radius) + thread - radius;
  const int x = clamped(unclamped_x, signatures.columns);
  const bool has_output = thread >= radius && thread + radius < blockDim.x && unclamped_x == x;
  const int top = blockIdx.y * band_rows;
  const int rows = min_of(band_rows, signatures.rows - top);
  const auto [first, last] = candidates_at(x, signatures.columns, search);
  const unsigned clips = search.clip * 0x10001U;
  const std::uint32_t* image = signatures.row(blockIdx.z, 0, 0);
  const auto row_at = [&](int y) { return image + clamped(y, signatures.rows) * signatures.columns; };
  for (int row = 0; row < rows; ++row) best[row][thread] = UINT32_MAX;

  int turn = 0;
  for (int start = 0; start < search.count; start += run_length) {
    const int right_x = x - search.first - start;
    const bool near_edge = __any_sync(~0U, start < first || start + run_length - 1 > last);
    unsigned sums[run_length / 2] = {};
    for (int row = -2 * radius; row < rows; ++row) {
      const int y = top + row;
      if (near_edge) {
        add_row<words, true, 1>(signatures, row_at(y + radius), x, right_x, clips, sums);
        if (row > 0) add_row<words, true, -1>(signatures, row_at(y - radius - 1), x, right_x, clips, sums);
      } else {
        add_row<words, false, 1>(signatures, row_at(y + radius), x, right_x, clips, sums);
        if (row > 0) add_row<words, false, -1>(signatures, row_at(y - radius - 1), x, right_x, clips, sums);
      }
      if (row < 0) continue;
      turn ^= 1;
      column_sums[turn][0][thread] = {sums[0], sums[1], sums[2], sums[3]};
      column_sums[turn][1][thread] = {sums[4], sums[5], sums[6], sums[7]};
      __syncthreads();
      if (!has_output) continue;

      unsigned key = best[row][thread];
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        unsigned boxes[4] = {sums[4 * half], sums[4 * half + 1], sums[4 * half + 2], sums[4 * half + 3]};
        for (int dx = 1; dx <= radius; ++dx) {
          const uint4 before = column_sums[turn][half][thread - dx];
          const uint4 after = column_sums[turn][half][thread + dx];
          boxes[0] += before.x + after.x;
          boxes[1] += before.y + after.y;
          boxes[2] += before.z + after.z;
          boxes[3] += before.w + after.w;
        }
#pragma unroll
        for (int k = 0; k < run_length / 2; ++k) {
          const int candidate = start + half * run_length / 2 + k;
          const unsigned own = __byte_perm(candidate, boxes[k / 2], k % 2 == 0 ? 0x5410 : 0x7610);
          if (!near_edge || (candidate >= first && candidate <= last)) key = min(key, own);
        }
      }
      best[row][thread] = key;
    }
  }
  for (int row = 0; has_output && row < rows; ++row) {
    const unsigned key = best[row][thread];
    const int index = blockIdx.z * signatures.pixels() + (top + row) * signatures.columns + x;
    winners.levels[index] = key == UINT32_MAX ? no_level : static_cast<Level>((key & 0xFFFF) * levels_per_pixel);
    winners.costs[index] = key >> 16;
  }
}

void choose_winners(engine::Device& device, const Signatures& signatures, const Search& search,
                    const Winners& winners) {
  const int halo = 2 * search.radius();
  const Index tiles = divide_up(signatures.columns, max_threads - halo);
  const Index threads = round_up(divide_up(signatures.columns, tiles) + halo, 32);
  const dim3 blocks(tiles, divide_up(signatures.rows, band_rows), signatures.frames);
  const auto kernel = signatures.words_per_pixel > 1 ? choose_blocks<2, -1>
                      : search.radius() == 3         ? choose_blocks<1, 3>
                                                     : choose_blocks<1, -1>;
  kernel<<<blocks, threads, 0, engine::exec_of(device).cuda_stream()>>>(signatures, search, winners);
  engine::detail::check_cuda(cudaGetLastError(), "stereo::choose_blocks");
}

}  // namespace tessera::stereo::cuda
