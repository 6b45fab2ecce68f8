#pragma once

#include "engine/device.hpp"

namespace tessera::nn {

/// Kingma and Ba's optimiser, with weight decay kept apart from the gradient.
struct AdamStep {
  float* weights;
  float* means;    ///< of the gradients so far
  float* squares;  ///< likewise
  const float* gradient;
  Index count;
  Index step;  ///< from 1
  float rate;
  float decay;
  float gradient_scale;
};

/// Queued.
void adam(engine::Device& device, const AdamStep& step);

/// Waits.
double length_of(engine::Device& device, const float* values, Index count);

/// Queued. Ranks add their gradients in double precision, so the order of the ranks hardly matters.
void convert(engine::Device& device, const float* from, Index count, double* to);
void convert(engine::Device& device, const double* from, Index count, float* to);

}  // namespace tessera::nn
