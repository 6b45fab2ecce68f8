// The census transform. A thread takes a few rows of one column, and keeps their windows in its registers.

#include "engine/cuda_status.hpp"

namespace tessera::stereo::cuda {

constexpr int transform_threads = 128;
constexpr int transform_rows = 8;

template <Pattern pattern>
__global__ void __launch_bounds__(transform_threads) transform_columns(Pairs pairs, Signatures signatures) {
  constexpr int side = 2 * census_radius + 1;
  const int x = blockIdx.x * transform_threads + threadIdx.x;
  const int top = blockIdx.y * transform_rows;
  if (x >= signatures.columns) return;
  const std::uint8_t* image = pairs.image(blockIdx.z / 2, blockIdx.z % 2);
  unsigned greys[transform_rows + side - 1][side];
#pragma unroll
  for (int row = 0; row < transform_rows + side - 1; ++row) {
    const int first = clamped(top + row - census_radius, signatures.rows) * signatures.columns;
#pragma unroll
    for (int k = 0; k < side; ++k)
      greys[row][k] = __ldg(image + (first + clamped(x + k - census_radius, signatures.columns)));
  }
  std::uint32_t* word = signatures.row(blockIdx.z / 2, blockIdx.z % 2, top) + x;
#pragma unroll
  for (int row = 0; row < transform_rows; ++row, word += signatures.columns) {
    const unsigned centre = greys[row + census_radius][census_radius];
    unsigned bits = 0;
    int count = 0;
#pragma unroll
    for (int place = 0; place < side * side; ++place) {
      if (!compares(pattern, place / side - census_radius, place % side - census_radius)) continue;
      // Shifts the sign of the difference in.
      bits = __funnelshift_l(greys[row + place / side][place % side] - centre, bits, 1);
      if (++count % Signatures::word_bits != 0 && count != bits_of(pattern)) continue;
      if (top + row < signatures.rows)
        word[(count - 1) / Signatures::word_bits * signatures.pixels()] = centre << Signatures::word_bits | bits;
      bits = 0;
    }
  }
}

template <Pattern pattern>
void transform(engine::Device& device, const Pairs& pairs, const Signatures& signatures) {
  const dim3 blocks(divide_up(signatures.columns, transform_threads), divide_up(signatures.rows, transform_rows),
                    2 * pairs.frames);
  transform_columns<pattern>
      <<<blocks, transform_threads, 0, engine::exec_of(device).cuda_stream()>>>(pairs, signatures);
  engine::detail::check_cuda(cudaGetLastError(), "stereo::transform");
}

}  // namespace tessera::stereo::cuda
