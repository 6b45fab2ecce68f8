#pragma once

#include <map>
#include <string>

#include "nn/model.hpp"

// The bytes of the files that other programs take a network from.
namespace tessera::io {

/// Takes "accelerations" (batch, window, 3) in g at 100 Hz, and gives "probability" (batch, 3).
std::string to_onnx(const nn::LstmModel& model);
/// Takes "grey" or "rgb" (batch, channel, side, side) from 0 to 255. Gives "probability", the "hidden" layer, and
/// "known_score" and "label" as `classify` does by default.
std::string to_onnx(const nn::Classifier& classifier);

/// One array with each layer's weights and then its biases, and macros that give their shapes and places.
std::string to_c_header(nn::LstmModel model);
std::string to_c_header(nn::Classifier classifier);

/// The files, by name, of a folder that builds as it stands: the whole decision in C, the weights and a self-test.
using Kit = std::map<std::string, std::string>;
Kit to_kit(const nn::LstmModel& model);
Kit to_kit(nn::Classifier classifier);

}  // namespace tessera::io
