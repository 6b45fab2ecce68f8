#pragma once

#include <vector>

#include "nn/model.hpp"

namespace tessera::mcu {

/// The weights as firmware/tuned.c reads them in place: what its `falls_start` would arrange in RAM, and then the last
/// layer.
std::vector<float> tuned_weights(const nn::LstmModel& model);

/// Its `falls_work_floats`, for such weights.
Index tuned_work_floats(const nn::LstmShape& shape);

}  // namespace tessera::mcu
