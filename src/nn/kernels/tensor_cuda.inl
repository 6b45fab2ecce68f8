// Part of convolution.cpp and recurrent.cpp in a CUDA build: products with 32 inputs and 32 outputs on tensor cores.
//
// A number is split into a half-precision value and the half-precision remainder, and three of the four products are
// added, which leaves an error like that of single precision. Inputs and outputs are numbered so that a lane holds the
// same four neighbours of both: 16 half + 4 (lane % 4) onward, in rows lane / 4 and lane / 4 + 8 of a warp's 16.
#pragma once

#include <cuda_fp16.h>

#include "engine/cuda_status.hpp"
#include "engine/exec.hpp"

namespace tessera::nn::tensor {

constexpr int warp = 32;
constexpr int warp_rows = 16;
constexpr int block_warps = 4;
constexpr int block_threads = warp * block_warps;
constexpr int width = 32;
/// One product takes a half of the inputs, and gives a quarter of the outputs.
constexpr int halves = 2;
constexpr int quarters = 4;

__device__ __forceinline__ int lane_row() { return threadIdx.x % warp / 4; }
__device__ __forceinline__ int lane_column(int half) { return 16 * half + threadIdx.x % 4 * 4; }

/// Numbers beyond half precision's range become its greatest.
__device__ __forceinline__ unsigned two_halves([[maybe_unused]] float low, [[maybe_unused]] float high) {
  unsigned both = 0;
#if __CUDA_ARCH__ >= 800
  // The conversion that saturates by itself needs CUDA 12.1.
  const __half2 limit = __float2half2_rn(65504);
  const __half2 pair = __hmax2_nan(__hmin2_nan(__floats2half2_rn(low, high), limit), __hneg2(limit));
  both = *reinterpret_cast<const unsigned*>(&pair);
#endif
  return both;
}

__device__ __forceinline__ void split(float low, float high, unsigned& values, unsigned& remainders) {
  values = two_halves(low, high);
  const float2 rounded = __half22float2(*reinterpret_cast<const __half2*>(&values));
  remainders = two_halves(low - rounded.x, high - rounded.y);
}

/// A lane's part of one half of the inputs.
struct Inputs {
  __device__ __forceinline__ void set(float4 upper_row, float4 lower_row) {
    split(upper_row.x, upper_row.y, values[0], remainders[0]);
    split(lower_row.x, lower_row.y, values[1], remainders[1]);
    split(upper_row.z, upper_row.w, values[2], remainders[2]);
    split(lower_row.z, lower_row.w, values[3], remainders[3]);
  }

  unsigned values[4];
  unsigned remainders[4];
};

/// A matrix as the lanes take it: two words of values, then two of remainders.
using Weights = uint4[halves][quarters][warp];

/// By a whole block, from (input, output) `matrix`.
__device__ __forceinline__ void stage_weights(Weights& staged, const float* matrix, int pitch) {
  const int quarter = threadIdx.x / warp;
  static_assert(block_warps == quarters);
  const int output = quarter / 2 * 16 + lane_row() / 2 * 4 + quarter % 2 * 2 + lane_row() % 2;
  for (int half = 0; half < halves; ++half) {
    const float* own = matrix + lane_column(half) * pitch + output;
    uint4 words;
    split(own[0], own[pitch], words.x, words.z);
    split(own[2 * pitch], own[3 * pitch], words.y, words.w);
    staged[half][quarter][threadIdx.x % warp] = words;
  }
}

/// A lane's sums of one quarter: two neighbours in the upper row, then the same two in the lower.
using Sums = float[4];

__device__ __forceinline__ void start_sums(Sums& sums, const float* biases, int quarter) {
  const float2 pair = *reinterpret_cast<const float2*>(biases + lane_column(quarter / 2) + quarter % 2 * 2);
  sums[0] = sums[2] = pair.x;
  sums[1] = sums[3] = pair.y;
}

__device__ __forceinline__ void add_product([[maybe_unused]] Sums& sums, [[maybe_unused]] const unsigned (&inputs)[4],
                                            [[maybe_unused]] unsigned low, [[maybe_unused]] unsigned high) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(inputs[0]), "r"(inputs[1]), "r"(inputs[2]), "r"(inputs[3]), "r"(low), "r"(high));
#else
  __trap();
#endif
}

__device__ __forceinline__ void multiply_add(Sums& sums, const Inputs& inputs, uint4 weights) {
  add_product(sums, inputs.remainders, weights.x, weights.y);
  add_product(sums, inputs.values, weights.z, weights.w);
  add_product(sums, inputs.values, weights.x, weights.y);
}

/// The build decides, and not the card: a newer card runs the code of a build for an older one, which has no products.
template <class Kernel>
bool is_used(const engine::Device& device, Kernel* kernel) {
  static const bool has_products = [kernel] {
    cudaFuncAttributes compiled{};
    engine::detail::check_cuda(cudaFuncGetAttributes(&compiled, kernel), "cudaFuncGetAttributes");
    return compiled.ptxVersion >= 80;
  }();
  return device.kernels() == engine::Kernels::tuned && has_products;
}

}  // namespace tessera::nn::tensor
