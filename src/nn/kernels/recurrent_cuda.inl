// Part of recurrent.cpp in a CUDA build: inference with the default 32 units. A warp takes 16 windows through all their
// steps, and their state never leaves its registers.

#include "nn/kernels/tensor_cuda.inl"

namespace tessera::nn::tensor {

__device__ __forceinline__ float sigmoid(float x) { return __fdividef(1, 1 + __expf(-x)); }
__device__ __forceinline__ float squash(float x) { return 2 * sigmoid(2 * x) - 1; }

__global__ void __launch_bounds__(block_threads, 4) run_cell_kernel(CellPass pass) {
  constexpr int gates = 4;
  __shared__ Weights weights[2][gates];  // on the input, and on the last output
  __shared__ alignas(8) float biases[gates * width];
  for (int i = 0; i < 2 * gates; ++i)
    stage_weights(weights[i / gates][i % gates], pass.weights + (i / gates * gates * width + i % gates) * width,
                  gates * width);
  static_assert(gates * width == block_threads);
  biases[threadIdx.x] = pass.weights[2 * width * gates * width + threadIdx.x];
  __syncthreads();
  const int first_window = (blockIdx.x * block_warps + threadIdx.x / warp) * warp_rows;
  if (first_window >= pass.windows) return;

  const auto place = [&](int step, int row, int half) {
    return (Index{step} * pass.windows + first_window + lane_row() + 8 * row) * width + lane_column(half);
  };
  float4 next[halves][2];
  const auto fetch = [&](int step) {
#pragma unroll
    for (int i = 0; i < 2 * halves; ++i)
      next[i / 2][i % 2] = __ldg(reinterpret_cast<const float4*>(pass.inputs + place(step, i % 2, i / 2)));
  };
  fetch(0);
  Inputs taken[2][halves] = {};
  Sums cells[quarters] = {};
  for (int step = 0; step < pass.steps; ++step) {
    // Keeps the compiler from moving all weights into registers that do not exist.
    __syncwarp();
#pragma unroll
    for (int half = 0; half < halves; ++half) taken[0][half].set(next[half][0], next[half][1]);
    fetch(min(step + 1, pass.steps - 1));
    Sums given[quarters];
#pragma unroll
    for (int quarter = 0; quarter < quarters; ++quarter) {
      Sums sums[gates];
#pragma unroll
      for (int gate = 0; gate < gates; ++gate) start_sums(sums[gate], biases + gate * width, quarter);
#pragma unroll
      for (int i = 0; i < 2 * halves; ++i) {
#pragma unroll
        for (int gate = 0; gate < gates; ++gate)
          multiply_add(sums[gate], taken[i / 2][i % 2], weights[i / 2][gate][i % 2][quarter][threadIdx.x % warp]);
      }
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        float& cell = cells[quarter][i];
        cell = sigmoid(sums[2][i]) * cell + sigmoid(sums[0][i]) * squash(sums[1][i]);
        given[quarter][i] = sigmoid(sums[3][i]) * squash(cell);
      }
    }
#pragma unroll
    for (int half = 0; half < halves; ++half) {
      const auto& left = given[2 * half];
      const auto& right = given[2 * half + 1];
      const float4 upper{left[0], left[1], right[0], right[1]};
      const float4 lower{left[2], left[3], right[2], right[3]};
      *reinterpret_cast<float4*>(pass.outputs + place(step, 0, half)) = upper;
      *reinterpret_cast<float4*>(pass.outputs + place(step, 1, half)) = lower;
      taken[1][half].set(upper, lower);
    }
  }
}

inline bool suits(const engine::Device& device, const CellPass& pass) {
  return pass.gates == nullptr && pass.units == width && is_used(device, run_cell_kernel);
}

inline void run_cell(const engine::Exec& exec, const CellPass& pass) {
  static_assert(lstm_block % warp_rows == 0);
  const auto blocks = static_cast<unsigned>(divide_up(pass.windows, block_warps * warp_rows));
  run_cell_kernel<<<blocks, block_threads, 0, exec.cuda_stream()>>>(pass);
  engine::detail::check_cuda(cudaGetLastError(), "nn::run_cell");
}

}  // namespace tessera::nn::tensor
