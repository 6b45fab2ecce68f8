#include "nn/kernels/adam.hpp"

#include <cmath>

#include "nn/kernels/cells.hpp"

namespace tessera::nn {
namespace {

/// Packed weights come in multiples of this.
constexpr int run = 16;

}  // namespace

void adam(engine::Device& device, const AdamStep& step) {
  constexpr float mean_memory = 0.9F;
  constexpr float square_memory = 0.999F;
  const auto steps = static_cast<float>(step.step);
  const float rate = step.rate / (1 - std::pow(mean_memory, steps));
  const float square_scale = 1 / (1 - std::pow(square_memory, steps));
  for_each_cell(
      device, "nn::adam", step.count / run, run, KOKKOS_LAMBDA(Index row, int column) {
        const Index at = row * run + column;
        const float gradient = step.gradient[at] * step.gradient_scale;
        float mean = mean_memory * step.means[at] + (1 - mean_memory) * gradient;
        // Behind a dead unit the mean would decay into subnormal numbers, which some processors are slow on.
        mean = Kokkos::abs(mean) < 1e-20F ? 0 : mean;
        const float square = square_memory * step.squares[at] + (1 - square_memory) * gradient * gradient + 1e-30F;
        step.means[at] = mean;
        step.squares[at] = square;
        step.weights[at] = step.weights[at] * (1 - step.rate * step.decay) -
                           rate * mean / (Kokkos::sqrt(square * square_scale) + 1e-8F);
      });
}

double length_of(engine::Device& device, const float* values, Index count) {
  double squares = 0;
  Kokkos::parallel_reduce(
      "nn::length", engine::Range(engine::exec_of(device), 0, count / run),
      KOKKOS_LAMBDA(Index row, double& sum) {
        float own = 0;
        for (int i = 0; i < run; ++i) own += values[row * run + i] * values[row * run + i];
        sum += own;
      },
      squares);
  return std::sqrt(squares);
}

void convert(engine::Device& device, const float* from, Index count, double* to) {
  Kokkos::parallel_for(
      "nn::widen", engine::Range(engine::exec_of(device), 0, count), KOKKOS_LAMBDA(Index i) { to[i] = from[i]; });
}

void convert(engine::Device& device, const double* from, Index count, float* to) {
  Kokkos::parallel_for(
      "nn::narrow", engine::Range(engine::exec_of(device), 0, count),
      KOKKOS_LAMBDA(Index i) { to[i] = static_cast<float>(from[i]); });
}

}  // namespace tessera::nn
