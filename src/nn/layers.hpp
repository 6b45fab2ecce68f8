#pragma once

#include "engine/buffer.hpp"
#include "linalg/blas.hpp"
#include "nn/kernels/dense.hpp"
#include "nn/packing.hpp"

namespace tessera::nn {

/// The matrix products of a packed layer. Queued. `weights` and `gradient` are those of the whole network.
class Layers {
 public:
  explicit Layers(engine::Device& device) : device(device), blas(device.stream(), device.threads()) {}

  /// Leaves out the biases.
  Rows forward(const PackedLayer& layer, const float* weights, const float* inputs, Index items, float* outputs) {
    blas.gemm(items, layer.outputs, layer.inputs, {inputs}, {weights + layer.offset}, outputs);
    return {outputs, items, static_cast<int>(layer.outputs)};
  }

  /// Writes the gradient of the layer's weights and biases, and that of its inputs.
  Rows backward(const PackedLayer& layer, const float* weights, const float* inputs, const Rows& of_outputs,
                float* gradient, float* of_inputs) {
    blas.gemm(layer.inputs, layer.outputs, of_outputs.rows, {inputs, true}, {of_outputs.values},
              gradient + layer.offset);
    sum_rows(device, of_outputs, gradient + layer.biases());
    blas.gemm(of_outputs.rows, layer.inputs, layer.outputs, {of_outputs.values}, {weights + layer.offset, true},
              of_inputs);
    return {of_inputs, of_outputs.rows, static_cast<int>(layer.inputs)};
  }

  /// Replaces the logits by their gradient. `take_loss` then waits for the sum of the items' losses.
  void loss(const Rows& logits, std::span<const Target> targets) {
    cross_entropy(device, logits, targets_.upload(device, targets), losses_.reserve(logits.rows));
  }
  double take_loss() {
    double sum = 0;
    for (const float loss : losses_.download(device)) sum += loss;
    return sum;
  }

  engine::Device& device;
  linalg::Blas blas;

 private:
  engine::Buffer<Target> targets_{"nn::targets"};
  engine::Buffer<float> losses_{"nn::losses"};
};

/// Room for `count` values in a buffer that never shrinks, since batches of several sizes take turns.
template <class T>
T* at_least(engine::Buffer<T>& buffer, Index count) {
  return buffer.size() >= count ? buffer.data() : buffer.reserve(count);
}

}  // namespace tessera::nn
