#pragma once

#include <span>

#include "engine/device.hpp"
#include "nn/wearer_frame.hpp"

// The LSTM's layers. Sequences are (step, window, value). All calls are queued.
namespace tessera::nn {

/// Both the windows and the units of a batch come in multiples of this.
constexpr int lstm_block = 16;

struct Windows {
  std::span<const float> signal;  ///< (sample, axis)
  std::span<const Index> starts;  ///< each window's first sample
  int steps;
  std::span<const WearerFrame> frames{};  ///< each window's; none to take the samples as they are

  [[nodiscard]] int count() const { return static_cast<int>(starts.size()); }
};

void find_frames(engine::Device& device, const Windows& windows, std::span<WearerFrame> frames);

/// The input layer and its ReLU, from its packed `weights`.
void embed(engine::Device& device, const Windows& windows, std::span<const float> weights, int units,
           std::span<float> embedded);

/// The input layer's inputs, each followed by a 1 that stands for the bias.
void gather(engine::Device& device, const Windows& windows, std::span<float> inputs);

struct CellPass {
  int windows;
  int steps;
  int units;
  const float* weights = nullptr;  ///< packed
  const float* inputs = nullptr;
  float* outputs = nullptr;
  float* gates = nullptr;  ///< after their activations, four a unit. Like `cells`, null unless a backward pass follows
  float* cells = nullptr;

  /// Of `inputs`, of `outputs` and of `cells`.
  [[nodiscard]] Index values() const { return Index{steps} * windows * units; }
};

void run_cell(engine::Device& device, const CellPass& pass);

/// Back-propagates through time, and replaces `pass.gates` by the gradient before the activations. `from_above` is the
/// gradient of the outputs; `recurrent` is the transposed part of the weights that takes the last output.
void cell_backward(engine::Device& device, const CellPass& pass, std::span<const float> from_above,
                   std::span<const float> recurrent);

/// Gradients that fade over many steps are dropped below this, before they become subnormal and slow.
constexpr float min_gradient = 1e-15F;

namespace simd {
void run_cell(const CellPass& pass, int threads);
void cell_backward(const CellPass& pass, std::span<const float> from_above, std::span<const float> recurrent,
                   int threads);
}  // namespace simd

}  // namespace tessera::nn
