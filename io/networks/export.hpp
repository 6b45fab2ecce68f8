#pragma once

#include <string>

#include "nn/model.hpp"

// The bytes of the files that other programs take a network from.
namespace tessera::io {

/// Takes "accelerations" (batch, window, 3) in g at 100 Hz, and gives "probability" (batch, 3).
std::string to_onnx(const nn::LstmModel& model);
/// Takes "grey" (batch, 1, side, side) from 0 to 255, and gives "probability", and the "hidden" layer for rejection.
std::string to_onnx(const nn::Classifier& classifier);

/// One array with each layer's weights and then its biases, and macros that give their shapes and places.
std::string to_c_header(nn::LstmModel model);
std::string to_c_header(nn::Classifier classifier);

}  // namespace tessera::io
