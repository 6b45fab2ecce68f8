#pragma once

#include <span>

#include "engine/device.hpp"

// What a fully connected layer needs around its matrix products. Matrices are row-major, with a row for each item. All
// calls are queued.
namespace tessera::nn {

struct Rows {
  float* values;
  Index rows;
  int columns;

  [[nodiscard]] std::span<float> span() const { return {values, values + rows * columns}; }
};

void add_biases(engine::Device& device, const Rows& sums, std::span<const float> biases);

/// Adds the biases, applies ReLU, and multiplies by `dropout` unless that is empty.
void rectify(engine::Device& device, const Rows& sums, std::span<const float> biases, std::span<const float> dropout);

/// Turns the gradient of what `rectify` gave into that of what it took.
void relu_backward(engine::Device& device, const Rows& gradient, std::span<const float> rectified,
                   std::span<const float> dropout);

struct Target {
  int label;
  float weight;         ///< of this item's loss
  float smoothing = 0;  ///< the share of the label that is spread over all classes
};

/// Writes each item's weighted cross-entropy to `losses`, and replaces its logits by that loss's gradient.
void cross_entropy(engine::Device& device, const Rows& logits, std::span<const Target> targets,
                   std::span<float> losses);

/// `sums[column]` is the sum of that column, added up in an order that depends on the shape alone.
void sum_rows(engine::Device& device, const Rows& matrix, std::span<float> sums);

void transpose(engine::Device& device, std::span<const float> matrix, int rows, int columns,
               std::span<float> transposed);

}  // namespace tessera::nn
