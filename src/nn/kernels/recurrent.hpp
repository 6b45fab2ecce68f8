#pragma once

#include "engine/device.hpp"
#include "nn/wearer_frame.hpp"

// The LSTM's layers. Sequences are (step, window, value). All calls are queued.
namespace tessera::nn {

/// Both the windows and the units of a batch come in multiples of this.
constexpr int lstm_block = 16;

struct Windows {
  const float* signal;  ///< (sample, axis)
  const Index* starts;  ///< each window's first sample
  int windows;
  int steps;
  const WearerFrame* frames = nullptr;  ///< each window's; null to take the samples as they are
};

void find_frames(engine::Device& device, const Windows& windows, WearerFrame* frames);

/// The input layer and its ReLU, from packed `weights`.
void embed(engine::Device& device, const Windows& windows, const float* weights, int units, float* embedded);

/// The input layer's inputs, each followed by a 1 that stands for the bias.
void gather(engine::Device& device, const Windows& windows, float* inputs);

struct CellPass {
  int windows;
  int steps;
  int units;
  const float* weights = nullptr;  ///< packed
  const float* inputs = nullptr;
  float* outputs = nullptr;
  float* gates = nullptr;  ///< after their activations, four a unit. Like `cells`, null unless a backward pass follows
  float* cells = nullptr;
};

void run_cell(engine::Device& device, const CellPass& pass);

/// Back-propagates through time, and replaces `pass.gates` by the gradient before the activations. `from_above` is the
/// gradient of the outputs; `recurrent` is the transposed part of the weights that takes the last output.
void cell_backward(engine::Device& device, const CellPass& pass, const float* from_above, const float* recurrent);

/// Gradients that fade over many steps are dropped below this, before they become subnormal and slow.
constexpr float min_gradient = 1e-15F;

namespace simd {
void run_cell(const CellPass& pass, int threads);
void cell_backward(const CellPass& pass, const float* from_above, const float* recurrent, int threads);
}  // namespace simd

}  // namespace tessera::nn
