#include "nn/packing.hpp"

namespace tessera::nn {
namespace {

/// Calls `visit(value, place)` for each weight and bias.
template <class Visit>
void for_each_weight(const Packing& packing, const std::vector<Dense*>& layers, const Visit& visit) {
  for (std::size_t number = 0; number < layers.size(); ++number) {
    auto& layer = *layers[number];
    const auto& packed = packing.layers[number];
    for (Index output = 0; output < layer.outputs; ++output) {
      for (Index input = 0; input < layer.inputs; ++input) {
        visit(layer.weights[output * layer.inputs + input], packed.offset + input * layer.outputs + output);
      }
      visit(layer.biases[output], packed.biases() + output);
    }
  }
}

}  // namespace

Packing::Packing(const std::vector<Dense*>& all) {
  constexpr Index floats_per_cache_line = 16;
  for (const auto* layer : all) {
    layers.push_back({size, layer->inputs, layer->outputs});
    size += round_up((layer->inputs + 1) * layer->outputs, floats_per_cache_line);
  }
}

std::vector<float> Packing::pack(const std::vector<Dense*>& from) const {
  std::vector<float> packed(size);
  for_each_weight(*this, from, [&](float value, Index place) { packed[place] = value; });
  return packed;
}

void Packing::unpack(std::span<const float> packed, const std::vector<Dense*>& to) const {
  for_each_weight(*this, to, [&](float& value, Index place) { value = packed[place]; });
}

}  // namespace tessera::nn
