#pragma once

#include <span>

#include "engine/device.hpp"

namespace tessera::nn {

/// Kingma and Ba's optimiser, with weight decay kept apart from the gradient.
struct AdamStep {
  std::span<float> weights;
  std::span<float> means;    ///< of the gradients so far
  std::span<float> squares;  ///< likewise
  std::span<const float> gradient;
  Index step;  ///< from 1
  float rate;
  float decay;
  float gradient_scale;
};

/// Queued.
void adam(engine::Device& device, const AdamStep& step);

/// Waits.
double length_of(engine::Device& device, std::span<const float> values);

/// Queued. Ranks add their gradients in double precision, so the order of the ranks hardly matters.
void convert(engine::Device& device, std::span<const float> from, std::span<double> to);
void convert(engine::Device& device, std::span<const double> from, std::span<float> to);

}  // namespace tessera::nn
