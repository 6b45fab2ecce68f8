#include "tests/nn/reference.hpp"

#include <algorithm>
#include <cmath>

namespace tessera::reference {
namespace {

double sigmoid(double value) { return 1 / (1 + std::exp(-value)); }

Values rectified(Values values) {
  for (double& value : values) value = std::max(value, 0.0);
  return values;
}

Values convolved_and_pooled(const nn::Dense& layer, const Values& map, Index side) {
  const Index depth = layer.inputs / nn::taps;
  const Index pooled = (side - 2) / 2;
  Values outputs(pooled * pooled * nn::channels);
  for (Index y = 0; y < 2 * pooled; ++y) {
    for (Index x = 0; x < 2 * pooled; ++x) {
      Values patch;
      for (Index row = y; row < y + 3; ++row) {
        const auto first = map.begin() + (row * side + x) * depth;
        patch.insert(patch.end(), first, first + 3 * depth);
      }
      const auto sums = affine(layer, patch);
      for (Index channel = 0; channel < nn::channels; ++channel) {
        double& output = outputs[(y / 2 * pooled + x / 2) * nn::channels + channel];
        output = std::max(output, sums[channel]);
      }
    }
  }
  return outputs;
}

}  // namespace

Values affine(const nn::Dense& layer, const Values& inputs) {
  Values outputs(layer.biases.begin(), layer.biases.end());
  for (Index input = 0; input < layer.inputs; ++input) {
    for (Index output = 0; output < layer.outputs; ++output)
      outputs[output] += layer.weights[output * layer.inputs + input] * inputs[input];
  }
  return outputs;
}

/// (step, input), from the definition in docs/neural.md.
static Values in_wearer_frame(std::span<const float> window, Index steps) {
  const auto dot = [](const auto& a, const Values& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; };
  const auto shrink = [&](Values& vector, double least) {
    const double length = std::sqrt(dot(vector, vector) + least * least);
    for (double& part : vector) part /= length;
  };
  Values up(nn::axes);
  Values tipping(nn::axes);
  for (Index i = 0; i < steps * nn::axes; ++i) {
    up[i % nn::axes] += window[i] / static_cast<double>(steps);
    tipping[i % nn::axes] += (i / nn::axes < steps / 2 ? -2.0 : 2.0) * window[i] / static_cast<double>(steps);
  }
  shrink(up, 0.01);
  const double vertical = dot(tipping, up);
  for (Index axis = 0; axis < nn::axes; ++axis) tipping[axis] -= vertical * up[axis];
  shrink(tipping, 0.1);
  Values inputs;
  for (Index step = 0; step < steps; ++step) {
    const auto sample = window.subspan(step * nn::axes, nn::axes);
    Values rest(sample.begin(), sample.end());
    for (Index axis = 0; axis < nn::axes; ++axis)
      rest[axis] -= dot(sample, up) * up[axis] + dot(sample, tipping) * tipping[axis];
    inputs.insert(inputs.end(), {dot(sample, up), dot(sample, tipping), std::sqrt(dot(rest, rest))});
  }
  return inputs;
}

Values lstm_logits(const nn::LstmModel& model, std::span<const float> window) {
  const Index units = model.shape.units;
  std::vector<Values> outputs(model.cells.size(), Values(units));
  auto states = outputs;
  const auto seen = model.frame == nn::Frame::wearer ? in_wearer_frame(window, model.shape.window)
                                                     : Values(window.begin(), window.end());
  for (Index step = 0; step < model.shape.window; ++step) {
    const auto sample = std::span(seen).subspan(step * nn::axes, nn::axes);
    auto inputs = rectified(affine(model.input, {sample.begin(), sample.end()}));
    for (std::size_t layer = 0; layer < model.cells.size(); ++layer) {
      inputs.insert(inputs.end(), outputs[layer].begin(), outputs[layer].end());
      const auto gates = affine(model.cells[layer], inputs);
      for (Index unit = 0; unit < units; ++unit) {
        double& state = states[layer][unit];
        state = sigmoid(gates[2 * units + unit]) * state + sigmoid(gates[unit]) * std::tanh(gates[units + unit]);
        outputs[layer][unit] = sigmoid(gates[3 * units + unit]) * std::tanh(state);
      }
      inputs = outputs[layer];
    }
  }
  return affine(model.output, outputs.back());
}

Values cnn_hidden(const nn::CnnModel& model, std::span<const std::uint8_t> picture) {
  Values map;
  for (const double level : picture) map.push_back((level - nn::level_centre) / nn::level_spread);
  for (int layer = 0; layer < 3; ++layer)
    map = convolved_and_pooled(model.convolutions[layer], map, model.shape.side_at(layer));
  return rectified(affine(model.hidden, map));
}

double cross_entropy(const Values& logits, int label) {
  double total = 0;
  for (const double logit : logits) total += std::exp(logit);
  return std::log(total) - logits[label];
}

}  // namespace tessera::reference
