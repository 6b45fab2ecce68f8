#pragma once

#include <span>
#include <vector>

#include "nn/model.hpp"

namespace tessera::nn {

/// Where a layer lies among a network's packed weights: an (input, output) matrix, then a row of biases.
struct PackedLayer {
  Index offset;
  Index inputs;
  Index outputs;

  [[nodiscard]] Index biases() const { return offset + inputs * outputs; }
  /// Of the whole network's weights, or of their gradient.
  template <class T>
  [[nodiscard]] std::span<T> part_of(std::span<T> all) const {
    return all.subspan(offset, (inputs + 1) * outputs);
  }
  template <class T>
  [[nodiscard]] std::span<T> biases_in(std::span<T> all) const {
    return all.subspan(biases(), outputs);
  }
};

/// All of a network's weights in one array, as the kernels, the optimiser and the reduction take them.
struct Packing {
  explicit Packing(const std::vector<Dense*>& all);

  [[nodiscard]] std::vector<float> pack(const std::vector<Dense*>& from) const;
  void unpack(std::span<const float> packed, const std::vector<Dense*>& to) const;

  std::vector<PackedLayer> layers;
  Index size = 0;
};

}  // namespace tessera::nn
