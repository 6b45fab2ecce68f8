#pragma once

#include "nn/model.hpp"

// What Fontanella's "High Performance Architectures for Hyperspectral Image Processing and Machine Learning" predicts
// without running anything.
namespace tessera::mcu {

/// Equation 6.26.
constexpr double estimated_cycles_per_operation = 7;

/// Equation 6.23, for one window.
inline Index estimated_operations(const nn::LstmShape& shape) {
  const auto [units, layers, window] = shape;
  const Index classes = std::ssize(nn::label_names);
  return 2 * nn::axes * window * units + layers * window * (16 * units * units + 94 * units) + 2 * units * classes +
         14 * classes;
}

/// Equation 6.12. Its temporaries are those of section 6.4, r, v and one more of a cell's size, and each cell's state.
inline Index estimated_ram_bytes(const nn::LstmShape& shape) {
  const auto [units, layers, window] = shape;
  const Index classes = std::ssize(nn::label_names);
  const Index weights = units * (nn::axes + 1) + layers * 4 * units * (2 * units + 1) + classes * (units + 1);
  return bytes_of<float>(window * nn::axes + weights + (7 + 2 * layers) * units + classes);
}

}  // namespace tessera::mcu
