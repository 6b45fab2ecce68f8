// SGM's costs without a window. A thread takes a chunk of disparities for a few neighbouring pixels, which share most
// of their right signatures.

#include "engine/cuda_status.hpp"

namespace tessera::stereo::cuda {

constexpr int cost_threads = 128;
constexpr int cost_pixels = 4;

template <Pattern pattern>
__global__ void __launch_bounds__(cost_threads) compare_pixels(Signatures signatures, Search search, Volumes volumes) {
  constexpr int words = (bits_of(pattern) - 1) / Signatures::word_bits + 1;
  constexpr unsigned weight = max_hamming_cost / bits_of(pattern);
  constexpr int chunk = Volumes::depth_step;
  const unsigned chunks = volumes.depth / chunk;
  const unsigned thread = blockIdx.x * cost_threads + threadIdx.x;
  const int x = thread / chunks * cost_pixels;
  const int first = thread % chunks * chunk;
  const int y = volumes.strip.top + blockIdx.y;
  if (x >= volumes.columns) return;

  unsigned left[words][cost_pixels];
  unsigned right[words][cost_pixels + chunk - 1];
#pragma unroll
  for (int word = 0; word < words; ++word) {
    const auto load = [&](int side, int column) {
      return __ldg(signatures.row(blockIdx.z, side, y) + word * signatures.pixels() + clamped(column, volumes.columns));
    };
#pragma unroll
    for (int k = 0; k < cost_pixels; ++k) left[word][k] = load(0, x + k);
#pragma unroll
    for (int k = 0; k < cost_pixels + chunk - 1; ++k)
      right[word][k] = load(1, x - search.first - first - chunk + 1 + k);
  }
#pragma unroll
  for (int pixel = 0; pixel < cost_pixels; ++pixel) {
    unsigned packed[chunk / 4] = {};
#pragma unroll
    for (int d = 0; d < chunk; ++d) {
      const int place = pixel + chunk - 1 - d;
      int distance = 0;
#pragma unroll
      for (int word = 0; word < words; ++word) distance += differing_bits(left[word][pixel], right[word][place]);
      const unsigned grey =
          __usad(left[0][pixel] >> Signatures::word_bits, right[0][place] >> Signatures::word_bits, 0);
      packed[d / 4] += (weight * min(distance, search.clip) + min(grey, max_grey_cost)) << d % 4 * 8;
    }
    if (x + pixel >= volumes.columns) return;
    *reinterpret_cast<uint4*>(volumes.costs(blockIdx.z, y, x + pixel) + first) = {packed[0], packed[1], packed[2],
                                                                                  packed[3]};
  }
}

void find_costs(engine::Device& device, const Signatures& signatures, const Search& search, const Volumes& volumes) {
  const Index threads = divide_up(volumes.columns, cost_pixels) * (volumes.depth / Volumes::depth_step);
  const dim3 blocks(divide_up(threads, cost_threads), volumes.rows(), signatures.frames);
  const auto kernel = search.pattern == Pattern::checker24 ? compare_pixels<Pattern::checker24>
                      : search.pattern == Pattern::grid16  ? compare_pixels<Pattern::grid16>
                                                           : compare_pixels<Pattern::dense48>;
  kernel<<<blocks, cost_threads, 0, engine::exec_of(device).cuda_stream()>>>(signatures, search, volumes);
  engine::detail::check_cuda(cudaGetLastError(), "stereo::costs");
}

}  // namespace tessera::stereo::cuda
