// The method of active_set.inl for at most 32 endmembers: a warp solves a pixel, and a lane keeps one endmember's
// state in registers. A member has no use for its column of the factor, so from the row at which it entered, that
// column holds the inverse's; its gradient likewise turns into minus its abundance.

#include "engine/cuda_status.hpp"
#include "hsi/kernels/warp_cuda.hpp"

namespace tessera::hsi::cuda {

constexpr int warps_per_block = 4;

class WarpSolver {
 public:
  /// Rows of the factor, then the two lists of steps.
  static __host__ __device__ int workspace_size(int endmembers) { return (endmembers + 2) * warp_size; }

  __device__ WarpSolver(const MixingModel& model, double* workspace)
      : model_(model),
        steps_(reinterpret_cast<double2*>(workspace)),
        factor_(workspace + 2 * warp_size),
        diagonal_(is_endmember() ? model.diagonal()[lane_] : 0) {}

  __device__ void unmix(const Chunk& chunk, const double* products, Index pixel, const Maps& maps) {
    float abundance = NAN;
    float residual = NAN;
    if (chunk.used()[pixel] != 0) {
      product_ = is_endmember() ? products[lane_ * chunk.stride + pixel] : 0;
      const double square = chunk.squared_lengths()[pixel] / (model_.scale * model_.scale);
      solve(square);
      abundance = static_cast<float>(feasible_);
      residual = model_.residual(square, sums_);
    }
    if (is_endmember()) maps.values[lane_ * maps.stride + pixel] = abundance;
    if (lane_ == 0) maps.values[model_.endmembers * maps.stride + pixel] = residual;
  }

 private:
  __device__ bool is_endmember() const { return lane_ < model_.endmembers; }
  __device__ bool is_member() const { return position_ >= 0; }
  __device__ double state() const { return from_pixel_ - model_.multiplier(sums_) * from_ones_; }

  __device__ int greatest(double score) const {
    return index_of_key(greatest_in_warp(score > 0 ? (__double_as_longlong(score) | index_mask) - lane_ : 0));
  }

  __device__ void solve(double square) {
    position_ = -1;
    cut_back(0);
    if (model_.sum_to_one) enter(max(0, greatest(diagonal_ > 0 ? 1 / (diagonal_ + square - 2 * product_) : 0)));
    double downhill = state();
    for (int step = 0;; ++step) {
      feasible_ = is_member() ? 0 - downhill : 0;
      if (step == MixingModel::steps_per_endmember * model_.endmembers) return;
      const bool is_useful = !is_member() && downhill > 0 && unexplained_ > MixingModel::min_unexplained * diagonal_;
      const double min_gain = MixingModel::min_gain * (square + model_.lift);
      const int entering = greatest(is_useful ? downhill * downhill / unexplained_ - min_gain : 0);
      if (entering < 0) return;
      enter(entering);
      for (downhill = state(); warp_.any(is_member() && downhill > 0); downhill = state()) {
        const int leaving = greatest(is_member() && downhill > 0 ? downhill / (feasible_ + downhill) : 0);
        if (leaving < 0) break;
        leave(leaving, downhill);
      }
    }
  }

  __device__ void enter(int endmember) {
    const double scale = rsqrt(warp_.shfl(unexplained_, endmember));
    const double2 steps{warp_.shfl(from_pixel_, endmember) * scale, warp_.shfl(from_ones_, endmember) * scale};
    double sum = is_endmember() && !is_member() ? __ldg(model_.gram_row(endmember) + lane_) : 0;
#pragma unroll 2
    for (int i = 0; i < size_; ++i) {
      const double product = factor_[i * warp_size + endmember] * factor_[i * warp_size + lane_];
      sum -= i >= position_ ? product : 0;
    }
    if (lane_ == endmember) {
      sum = 1;
      from_pixel_ = from_ones_ = 0;
      position_ = size_;
      steps_[size_] = steps;
    }
    factor_[size_ * warp_size + lane_] = sum * scale;
    take_step(sum * scale, steps);
    ++size_;
    warp_.sync();
  }

  __device__ void leave(int endmember, double overshoot) {
    const double way = feasible_ + overshoot;
    const double share = warp_.shfl(way > 0 ? feasible_ / way : 0, endmember);
    feasible_ = is_member() && lane_ != endmember ? fmax(feasible_ - share * way, 0.0) : 0;
    const int position = position_;
    const int size = size_;
    cut_back(warp_.shfl(position, endmember));
    for (int later = size_ + 1; later < size; ++later) enter(__ffs(warp_.ballot(position == later)) - 1);
  }

  __device__ void cut_back(int size) {
    if (position_ >= size) position_ = -1;
    from_pixel_ = is_member() ? 0 : product_;
    from_ones_ = is_member() || !is_endmember() ? 0 : 1;
    unexplained_ = diagonal_;
    sums_ = {};
    for (int i = 0; i < size; ++i) take_step(i >= position_ ? factor_[i * warp_size + lane_] : 0, steps_[i]);
    size_ = size;
    warp_.sync();
  }

  __device__ void take_step(double row, double2 steps) {
    from_pixel_ -= row * steps.x;
    from_ones_ -= row * steps.y;
    unexplained_ -= row * row;
    sums_.add(steps.x, steps.y);
  }

  const Warp warp_ = this_warp();
  const int lane_ = static_cast<int>(threadIdx.x % warp_size);
  const MixingModel model_;
  double2* const steps_;
  double* const factor_;
  const double diagonal_;
  double product_ = 0;
  double from_pixel_ = 0;
  double from_ones_ = 0;
  double unexplained_ = 0;
  double feasible_ = 0;
  int position_ = -1;  ///< among the members
  int size_ = 0;
  StepSums sums_;
};

__global__ void __launch_bounds__(warps_per_block* warp_size, 8)
    solve_pixels(MixingModel model, Chunk chunk, const double* products, Maps maps) {
  extern __shared__ __align__(16) double workspaces[];
  const int warp = threadIdx.x / warp_size;
  const Index pixel = Index{blockIdx.x} * warps_per_block + warp;
  if (pixel >= chunk.pixels) return;
  WarpSolver(model, workspaces + warp * WarpSolver::workspace_size(model.endmembers))
      .unmix(chunk, products, pixel, maps);
}

void solve_nonnegative(engine::Device& device, const MixingModel& model, const Chunk& chunk, const double* products,
                       const Maps& maps) {
  const Index bytes = bytes_of<double>(warps_per_block * WarpSolver::workspace_size(model.endmembers));
  solve_pixels<<<divide_up(chunk.pixels, warps_per_block), warps_per_block * warp_size, bytes,
                 engine::exec_of(device).cuda_stream()>>>(model, chunk, products, maps);
  engine::detail::check_cuda(cudaGetLastError(), "hsi::solve_pixels");
}

}  // namespace tessera::hsi::cuda
