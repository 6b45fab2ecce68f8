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
  const float gradient_scale = step.gradient_scale;
  const float plain_rate = step.rate;
  const float decay = step.decay;
  const auto weights = view_of(step.weights);
  const auto means = view_of(step.means);
  const auto squares = view_of(step.squares);
  const auto gradients = view_of(step.gradient);
  for_each_cell(
      device, "nn::adam", std::ssize(step.weights) / run, run, KOKKOS_LAMBDA(Index row, int column) {
        const Index at = row * run + column;
        const float gradient = gradients(at) * gradient_scale;
        float mean = mean_memory * means(at) + (1 - mean_memory) * gradient;
        // Behind a dead unit the mean would decay into subnormal numbers, which some processors are slow on.
        mean = Kokkos::abs(mean) < 1e-20F ? 0 : mean;
        const float square = square_memory * squares(at) + (1 - square_memory) * gradient * gradient + 1e-30F;
        means(at) = mean;
        squares(at) = square;
        weights(at) =
            weights(at) * (1 - plain_rate * decay) - rate * mean / (Kokkos::sqrt(square * square_scale) + 1e-8F);
      });
}

double length_of(engine::Device& device, std::span<const float> values) {
  const auto vector = view_of(values);
  double squares = 0;
  Kokkos::parallel_reduce(
      "nn::length", engine::Range(engine::exec_of(device), 0, std::ssize(values) / run),
      KOKKOS_LAMBDA(Index row, double& sum) {
        float own = 0;
        for (int i = 0; i < run; ++i) own += vector(row * run + i) * vector(row * run + i);
        sum += own;
      },
      squares);
  return std::sqrt(squares);
}

void convert(engine::Device& device, std::span<const float> from, std::span<double> to) {
  const auto narrow = view_of(from);
  const auto wide = view_of(to);
  Kokkos::parallel_for(
      "nn::widen", engine::Range(engine::exec_of(device), 0, std::ssize(from)),
      KOKKOS_LAMBDA(Index i) { wide(i) = narrow(i); });
}

void convert(engine::Device& device, std::span<const double> from, std::span<float> to) {
  const auto wide = view_of(from);
  const auto narrow = view_of(to);
  Kokkos::parallel_for(
      "nn::narrow", engine::Range(engine::exec_of(device), 0, std::ssize(from)),
      KOKKOS_LAMBDA(Index i) { narrow(i) = static_cast<float>(wide(i)); });
}

}  // namespace tessera::nn
