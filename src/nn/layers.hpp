#pragma once

#include "engine/buffer.hpp"
#include "linalg/blas.hpp"
#include "nn/kernels/dense.hpp"
#include "nn/packing.hpp"

namespace tessera::nn {

/// Room for `count` values in a buffer that never shrinks, since batches of several sizes take turns.
template <class T>
std::span<T> at_least(engine::Buffer<T>& buffer, Index count) {
  if (buffer.size() < count) buffer.reserve(count);
  return buffer.span().first(count);
}

/// Queued.
template <class T, class Values>
std::span<const T> uploaded(engine::Device& device, engine::Buffer<T>& buffer, const Values& values) {
  const auto room = at_least(buffer, std::ssize(values));
  device.upload(room.data(), values.data(), bytes_of<T>(std::ssize(values)));
  return room;
}

/// The matrix products of a packed layer. Queued. `weights` and `gradient` are those of the whole network.
class Layers {
 public:
  explicit Layers(engine::Device& device) : device(device), blas(device.stream(), device.threads()) {}

  /// Leaves out the biases.
  Rows forward(const PackedLayer& layer, std::span<const float> weights, const float* inputs, Index items,
               float* outputs) {
    blas.gemm(items, layer.outputs, layer.inputs, {inputs}, {layer.part_of(weights).data()}, outputs);
    return {outputs, items, static_cast<int>(layer.outputs)};
  }

  /// Writes the gradient of the layer's weights and biases, and that of its inputs.
  Rows backward(const PackedLayer& layer, std::span<const float> weights, const float* inputs, const Rows& of_outputs,
                std::span<float> gradient, float* of_inputs) {
    blas.gemm(layer.inputs, layer.outputs, of_outputs.rows, {inputs, true}, {of_outputs.values},
              layer.part_of(gradient).data());
    sum_rows(device, of_outputs, layer.biases_in(gradient));
    blas.gemm(of_outputs.rows, layer.inputs, layer.outputs, {of_outputs.values}, {layer.part_of(weights).data(), true},
              of_inputs);
    return {of_inputs, of_outputs.rows, static_cast<int>(layer.inputs)};
  }

  /// Replaces the logits by their gradient. `take_loss` then waits for the sum of the items' losses.
  void loss(const Rows& logits, std::span<const Target> targets) {
    losses_.reserve(logits.rows);
    cross_entropy(device, logits, uploaded(device, targets_, targets), losses_.span());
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

}  // namespace tessera::nn
