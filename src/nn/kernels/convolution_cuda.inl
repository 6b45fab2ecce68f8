// Part of convolution.cpp in a CUDA build: inference in the layers that take all channels. A warp's rows are 16 pooled
// pixels, and it keeps the sums of all four places of each, so pooling needs no exchange between lanes.

#include <algorithm>

#include "nn/kernels/tensor_cuda.inl"

namespace tessera::nn::tensor {

static_assert(channels == width);
constexpr int blocks_per_processor = 3;

/// Adds the products with one half of the channels. `corners` are those of the 4 x 4 inputs of the lane's two pixels.
__device__ __forceinline__ void add_half(Sums (&sums)[2][2][quarters], const float* const (&corners)[2], int line,
                                         const Weights (&weights)[taps], int half) {
#pragma unroll
  for (int y = 0; y < 4; ++y) {
    Inputs inputs[4];
#pragma unroll
    for (int x = 0; x < 4; ++x) {
      const int offset = y * line + x * channels + lane_column(half);
      inputs[x].set(__ldg(reinterpret_cast<const float4*>(corners[0] + offset)),
                    __ldg(reinterpret_cast<const float4*>(corners[1] + offset)));
    }
#pragma unroll
    for (int tap = 0; tap < taps; ++tap) {
      const int down = y - tap / 3;
      if (down < 0 || down > 1) continue;
#pragma unroll
      for (int quarter = 0; quarter < quarters; ++quarter) {
        const uint4 own = weights[tap][half][quarter][threadIdx.x % warp];
        multiply_add(sums[down][0][quarter], inputs[tap % 3], own);
        multiply_add(sums[down][1][quarter], inputs[tap % 3 + 1], own);
      }
    }
  }
}

__global__ void __launch_bounds__(block_threads, blocks_per_processor) convolve_kernel(Convolution layer) {
  __shared__ Weights weights[taps];
  for (int tap = 0; tap < taps; ++tap) stage_weights(weights[tap], layer.weights + tap * channels * channels, channels);
  __syncthreads();
  const int pooled = layer.pooled();
  const int pixels = layer.images * pooled * pooled;
  const int line = layer.side * channels;
  for (int first = (blockIdx.x * block_warps + threadIdx.x / warp) * warp_rows; first < pixels;
       first += gridDim.x * block_warps * warp_rows) {
    const auto corner = [&](int row) {
      const int pixel = min(first + lane_row() + 8 * row, pixels - 1);
      const int y = pixel / pooled;
      return layer.inputs + (Index{y / pooled} * layer.side + y % pooled * 2) * line + pixel % pooled * 2 * channels;
    };
    const float* const corners[] = {corner(0), corner(1)};
    Sums sums[2][2][quarters] = {};
#pragma unroll 1
    for (int half = 0; half < halves; ++half) add_half(sums, corners, line, weights, half);

    Sums best[quarters];
#pragma unroll
    for (int quarter = 0; quarter < quarters; ++quarter) {
      start_sums(best[quarter], layer.weights + taps * channels * channels, quarter);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const float greatest = fmaxf(fmaxf(sums[0][0][quarter][i], sums[0][1][quarter][i]),
                                     fmaxf(sums[1][0][quarter][i], sums[1][1][quarter][i]));
        best[quarter][i] = fmaxf(best[quarter][i] + greatest, 0);
      }
    }
#pragma unroll
    for (int i = 0; i < 2 * halves; ++i) {
      const int row = i / halves;
      const int half = i % halves;
      const int pixel = first + lane_row() + 8 * row;
      if (pixel >= pixels) continue;
      const float* left = best[2 * half] + 2 * row;
      const float* right = best[2 * half + 1] + 2 * row;
      *reinterpret_cast<float4*>(layer.outputs + Index{pixel} * channels + lane_column(half)) = {left[0], left[1],
                                                                                                 right[0], right[1]};
    }
  }
}

inline bool suits(const engine::Device& device, const Convolution& layer) {
  return layer.winners == nullptr && layer.depth == channels && is_used(device, convolve_kernel);
}

/// The blocks stay until all pixels are done, since each first converts the weights.
inline void convolve(const engine::Exec& exec, const Convolution& layer) {
  const Index wanted = divide_up(layer.output_values() / channels, block_warps * warp_rows);
  const Index resident = Index{exec.cuda_device_prop().multiProcessorCount} * blocks_per_processor;
  convolve_kernel<<<static_cast<unsigned>(std::min(wanted, resident)), block_threads, 0, exec.cuda_stream()>>>(layer);
  engine::detail::check_cuda(cudaGetLastError(), "nn::convolve");
}

}  // namespace tessera::nn::tensor
