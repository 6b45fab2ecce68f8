#pragma once

#include <cstdint>
#include <span>

#include "engine/device.hpp"
#include "nn/model.hpp"

// A 3x3 convolution, its ReLU and its 2x2 max pooling as one step, so that the full-size maps are never stored. Images
// are (image, y, x, channel). All calls are queued.
namespace tessera::nn {

/// In `Convolution::winners`: ReLU let none of the four through.
constexpr int no_winner = 4;

struct Convolution {
  int images;
  int side;
  int depth;             ///< of the input: 1, `colours` or `channels`
  const float* weights;  ///< packed
  const float* inputs;
  float* outputs;
  std::uint8_t* winners;  ///< for each output, 2 y + x of the greatest of its four; null unless a backward pass follows

  [[nodiscard]] TESSERA_PORTABLE int pooled() const { return (side - 2) / 2; }
  [[nodiscard]] TESSERA_PORTABLE int weights_per_channel() const { return taps * depth + 1; }
  [[nodiscard]] Index input_values() const { return Index{images} * side * side * depth; }
  [[nodiscard]] Index output_values() const { return Index{images} * pooled() * pooled() * channels; }
};

void convolve(engine::Device& device, const Convolution& layer);

/// How many partial gradients `weight_gradients` writes.
Index gradient_parts(const engine::Device& device, const Convolution& layer);

/// Writes (part, channel, weight) `parts`, whose sum is the transposed gradient of the packed weights. Only a winner
/// has a gradient, so this and `input_gradients` do at most a quarter of the forward pass's arithmetic.
void weight_gradients(engine::Device& device, const Convolution& layer, std::span<const float> of_outputs,
                      std::span<float> parts);

/// For an input of `channels`. `by_channel` is the transposed packed weights without the biases.
void input_gradients(engine::Device& device, const Convolution& layer, std::span<const float> of_outputs,
                     std::span<const float> by_channel, std::span<float> of_inputs);

namespace simd {
/// An input of `channels` needs `winners`.
void convolve(const Convolution& layer, int threads);
void weight_gradients(const Convolution& layer, std::span<const float> of_outputs, std::span<float> parts, int threads);
void input_gradients(const Convolution& layer, std::span<const float> of_outputs, std::span<const float> by_channel,
                     std::span<float> of_inputs, int threads);
}  // namespace simd

namespace winograd {
/// For an input of `channels`, and no `winners`.
void convolve(const Convolution& layer, int threads);
}  // namespace winograd

}  // namespace tessera::nn
