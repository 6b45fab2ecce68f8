// Tensor cores multiply bytes. So each sample is made unsigned and split into two rows of bytes, whose products are put
// together again afterwards.

#include <mma.h>

#include "engine/cuda_status.hpp"
#include "hsi/kernels/warp_cuda.hpp"

namespace tessera::hsi::cuda {
namespace byte_gram {

/// The side of a tensor core's matrices, and of the square of them that one warp multiplies.
constexpr int side = 16;
constexpr int warp_rows = 4 * side;
constexpr int warps = 4;
constexpr int threads = warps * warp_size;
/// So many products of bytes fit in 31 bits.
constexpr Index max_slice_pixels = 32768;
using Total = unsigned long long;

/// Writes (pixel / side, row of bytes, pixel % side), with a band of ones last. A pixel that is left out is all zeros.
template <class Sample>
__global__ void split_samples(StoredPixels pixels, int offset, Index byte_rows, std::uint8_t* __restrict__ bytes) {
  const Index pixel = Index{blockIdx.x} * threads + threadIdx.x;
  if (pixel >= (pixels.count + side - 1) / side * side) return;
  const auto& layout = pixels.layout;
  const Index place = pixels.first + (pixel < pixels.count ? pixel : 0);
  const Sample* const origin =
      reinterpret_cast<const Sample*>(pixels.tile) + layout.offset(place / layout.samples, place % layout.samples, 0);
  const Index step = layout.offset(0, 0, 1);
  std::uint8_t* const own = bytes + pixel / side * byte_rows * side + pixel % side;
  const auto store = [own](Index band, int value) {
    own[2 * band * side] = static_cast<std::uint8_t>(value >> 8);
    own[(2 * band + 1) * side] = static_cast<std::uint8_t>(value);
  };
  bool used = pixel < pixels.count && !(pixels.drops_flat && pixels.is_flat(origin));
  // A thread that stored each value before loading the next would wait for memory at every band.
  constexpr int batch = 16;
  for (Index first = 0; first < pixels.checked_bands; first += batch) {
    int values[batch];
#pragma unroll
    for (int i = 0; i < batch; ++i)
      values[i] = origin[pixels.bands[first + i < pixels.checked_bands ? first + i : first] * step];
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      used = used && values[i] != pixels.no_data;
      if (first + i < pixels.selected_bands) store(first + i, values[i] + offset);
    }
  }
  store(pixels.selected_bands, 1);
  for (Index band = used ? pixels.selected_bands + 1 : 0; 2 * band < byte_rows; ++band) store(band, 0);
}

/// A warp takes one square of the lower triangle, over the slice `blockIdx.y` of the steps of `side` pixels.
__global__ void __launch_bounds__(threads)
    multiply_bytes(const std::uint8_t* __restrict__ bytes, Index byte_rows, Index steps, Index rows, Total* totals) {
#if __CUDA_ARCH__ >= 720
  namespace wmma = nvcuda::wmma;
  constexpr int parts = warp_rows / side;
  const int warp = threadIdx.x / warp_size;
  Index top = 0;
  Index left = (Index{blockIdx.x} * warps + warp) * warp_rows;
  while (left > top) left -= top += warp_rows;
  if (top >= byte_rows) return;

  wmma::fragment<wmma::accumulator, side, side, side, int> sums[parts][parts];
#pragma unroll
  for (int i = 0; i < parts * parts; ++i) wmma::fill_fragment(sums[i / parts][i % parts], 0);
  const Index end = steps * (blockIdx.y + 1) / gridDim.y;
#pragma unroll 2
  for (Index step = steps * blockIdx.y / gridDim.y; step < end; ++step) {
    wmma::fragment<wmma::matrix_a, side, side, side, unsigned char, wmma::row_major> of_rows[parts];
    wmma::fragment<wmma::matrix_b, side, side, side, unsigned char, wmma::col_major> of_columns[parts];
#pragma unroll
    for (int i = 0; i < parts; ++i) {
      wmma::load_matrix_sync(of_rows[i], bytes + (step * byte_rows + top + i * side) * side, side);
      wmma::load_matrix_sync(of_columns[i], bytes + (step * byte_rows + left + i * side) * side, side);
    }
#pragma unroll
    for (int i = 0; i < parts * parts; ++i)
      wmma::mma_sync(sums[i / parts][i % parts], of_rows[i / parts], of_columns[i % parts], sums[i / parts][i % parts]);
  }

  __shared__ __align__(32) int of_warps[warps][side][side];
  const auto& stored = of_warps[warp];
#pragma unroll
  for (int i = 0; i < parts * parts; ++i) {
    wmma::store_matrix_sync(&of_warps[warp][0][0], sums[i / parts][i % parts], side, wmma::mem_row_major);
    __syncwarp();
    for (int entry = threadIdx.x % warp_size; entry < side * side / 4; entry += warp_size) {
      const int r = entry / (side / 2) * 2;
      const int c = entry % (side / 2) * 2;
      const Index row = (top + i / parts * side + r) / 2;
      const Index column = (left + i % parts * side + c) / 2;
      const Index sum = (Index{stored[r][c]} * 256 + stored[r][c + 1] + stored[r + 1][c]) * 256 + stored[r + 1][c + 1];
      if (row < rows && column <= row) atomicAdd(totals + row * rows + column, static_cast<Total>(sum));
    }
    __syncwarp();
  }
#endif
}

/// Takes the offset out again, with the sums that the row of ones gives.
__global__ void add_totals(const std::int64_t* totals, Index rows, Index offset, double* gram) {
  const Index entry = Index{blockIdx.x} * threads + threadIdx.x;
  const Index row = entry / rows;
  const Index column = entry % rows;
  if (row >= rows || column > row) return;
  const std::int64_t* const sums = totals + (rows - 1) * rows;
  const Index of_row = row + 1 < rows ? offset : 0;
  const Index of_column = column + 1 < rows ? offset : 0;
  gram[entry] += static_cast<double>(totals[entry] - of_row * sums[column] - of_column * sums[row] +
                                     of_row * of_column * sums[rows - 1]);
}

}  // namespace byte_gram

bool multiplies_bytes() {
  cudaFuncAttributes attributes{};
  engine::detail::check_cuda(cudaFuncGetAttributes(&attributes, byte_gram::multiply_bytes), "cudaFuncGetAttributes");
  return attributes.ptxVersion >= 72;
}

template <class Sample>
void add_integer_gram(engine::Device& device, const StoredPixels& pixels, Index max_pixels,
                      engine::Buffer<std::int16_t>& scratch, engine::Buffer<std::int64_t>& totals, double* gram) {
  using namespace byte_gram;
  const Index rows = pixels.selected_bands + 1;
  const Index byte_rows = round_up(2 * rows, warp_rows);
  const Index steps = divide_up(pixels.count, side);
  const Index squares = triangle_index(byte_rows / warp_rows, 0);
  constexpr Index warps_to_fill_card = 1024;
  const Index slices =
      std::max(std::min(warps_to_fill_card / squares, divide_up(steps, 16)), divide_up(steps, max_slice_pixels / side));
  const int offset = std::is_signed_v<Sample> ? 32768 : 0;
  auto* const bytes = reinterpret_cast<std::uint8_t*>(scratch.reserve(round_up(max_pixels, side) * byte_rows / 2));
  totals.reserve_zeroed(device, rows * rows);
  const auto stream = engine::exec_of(device).cuda_stream();
  split_samples<Sample><<<divide_up(steps * side, threads), threads, 0, stream>>>(pixels, offset, byte_rows, bytes);
  multiply_bytes<<<dim3(divide_up(squares, warps), slices), threads, 0, stream>>>(
      bytes, byte_rows, steps, rows, reinterpret_cast<Total*>(totals.data()));
  add_totals<<<divide_up(rows * rows, threads), threads, 0, stream>>>(totals.data(), rows, offset, gram);
  engine::detail::check_cuda(cudaGetLastError(), "hsi::integer_gram");
}

}  // namespace tessera::hsi::cuda
