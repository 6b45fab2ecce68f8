#pragma once

#include <span>
#include <vector>

#include "nn/model.hpp"

// The networks in double precision, written from their published equations.
namespace tessera::reference {

using Values = std::vector<double>;

/// `window` is (sample, axis).
Values lstm_logits(const nn::LstmModel& model, std::span<const float> window);

/// After its ReLU.
Values cnn_hidden(const nn::CnnModel& model, std::span<const std::uint8_t> picture);

Values affine(const nn::Dense& layer, const Values& inputs);
double cross_entropy(const Values& logits, int label);

}  // namespace tessera::reference
