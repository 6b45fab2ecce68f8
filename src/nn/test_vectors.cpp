#include "nn/test_vectors.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/random.hpp"
#include "learn/softmax.hpp"
#include "nn/posture.hpp"
#include "nn/texture.hpp"
#include "nn/wearer_frame.hpp"

namespace tessera::nn {
namespace {

using Doubles = std::vector<double>;

Doubles outputs_of(const Dense& layer, const Doubles& inputs) {
  Doubles outputs(layer.outputs);
  for (Index i = 0; i < layer.outputs; ++i)
    outputs[i] =
        std::inner_product(inputs.begin(), inputs.end(), &layer.weights[i * layer.inputs], double{layer.biases[i]});
  return outputs;
}

Doubles rectified(Doubles values) {
  for (double& value : values) value = std::max(value, 0.0);
  return values;
}

std::vector<float> probabilities_of(const LstmModel& model, const Recording& recording, Index start) {
  const auto [units, layers, window] = model.shape;
  const auto sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
  const auto frame = WearerFrame::of(recording.signal, start, static_cast<int>(window));
  std::vector outputs(layers, Doubles(units));
  auto states = outputs;
  for (Index step = start; step < start + window; ++step) {
    auto sample = acceleration_at(recording.signal, step);
    if (model.frame == Frame::wearer) sample = frame.turn(sample);
    auto inputs = rectified(outputs_of(model.input, {sample.x, sample.y, sample.z}));
    for (Index layer = 0; layer < layers; ++layer) {
      inputs.insert(inputs.end(), outputs[layer].begin(), outputs[layer].end());
      const auto gates = outputs_of(model.cells[layer], inputs);
      for (Index unit = 0; unit < units; ++unit) {
        double& state = states[layer][unit];
        state = sigmoid(gates[2 * units + unit]) * state + sigmoid(gates[unit]) * std::tanh(gates[units + unit]);
        outputs[layer][unit] = sigmoid(gates[3 * units + unit]) * std::tanh(state);
      }
      inputs = outputs[layer];
    }
  }
  const auto logits = outputs_of(model.output, outputs.back());
  std::vector<float> probabilities(logits.begin(), logits.end());
  learn::softmax(probabilities);
  return probabilities;
}

/// With its ReLU and its pooling.
Doubles convolved(const Dense& layer, const Doubles& maps, Index side) {
  const Index depth = layer.inputs / taps;
  const Index pooled = (side - 2) / 2;
  Doubles greatest(pooled * pooled * channels);
  Doubles patch(layer.inputs);
  for (Index y = 0; y < 2 * pooled; ++y) {
    for (Index x = 0; x < 2 * pooled; ++x) {
      for (Index line = 0; line < 3; ++line)
        std::copy_n(&maps[((y + line) * side + x) * depth], 3 * depth, &patch[3 * line * depth]);
      for (Index at = (y / 2 * pooled + x / 2) * channels; const double sum : outputs_of(layer, patch)) {
        greatest[at] = std::max(greatest[at], sum);
        ++at;
      }
    }
  }
  return greatest;
}

}  // namespace

FallsTestVector::FallsTestVector(const LstmModel& model) {
  const EventRule rule;
  const Index window = model.shape.window;
  Random random(0, Purpose::nn_item, 0);
  const Index samples = window + 2 * (settling_samples + posture_samples);
  for (Index sample = 0; sample < samples; ++sample) {
    // The wearer tips over for 0.6 s, ever lighter, and hits the ground just before the middle.
    const Index from_middle = sample - samples / 2;
    const double seconds = static_cast<double>(from_middle) / samples_per_second + 0.25;
    const double tipped = std::clamp(1 + seconds / 0.6, 0.0, 1.0);
    const double strength = seconds < 0 ? 1 - 0.8 * tipped : 1 + 5 * std::exp(-seconds / 0.1) * std::cos(20 * seconds);
    const double angle = tipped * tipped * std::numbers::pi / 2;
    const double shake = 0.02 + (seconds < 0 ? 0 : std::exp(-seconds / 0.15));
    for (const double part : {0.0, -std::cos(angle), std::sin(angle)})
      recording.signal.push_back(static_cast<float>(strength * part + shake * random.normal()));
  }
  findings.windows = slide_window(recording, window, rule.stride);
  for (const auto& own : findings.windows)
    std::ranges::copy(probabilities_of(model, recording, own.start), std::back_inserter(findings.probabilities));
  find_events(findings, window, rule.stride, rule.threshold,
              [&](Index start) { return rule.confirms(context_of(recording, start, window)); });
}

ClassifyTestVector::ClassifyTestVector(const Classifier& classifier) {
  const auto& network = classifier.network;
  const auto& shape = network.shape;
  Doubles maps;
  for (Index i = 0; i < shape.values_at(0); ++i) {
    const Index pixel = i / shape.depth;
    const Index row = pixel / shape.side;
    const double x = static_cast<double>(pixel % shape.side) / static_cast<double>(shape.side);
    const double y = static_cast<double>(row) / static_cast<double>(shape.side);
    const double level =
        128 + 70 * std::sin(14 * x + 5 * y + static_cast<double>(i % shape.depth)) + 55 * std::cos(30 * y * y - 9 * x);
    maps.push_back((pixels.emplace_back(static_cast<std::uint8_t>(level)) - double{level_centre}) / level_spread);
  }
  for (int layer = 0; layer < 3; ++layer) maps = convolved(network.convolutions[layer], maps, shape.side_at(layer));
  const auto hidden = rectified(outputs_of(network.hidden, maps));
  prediction = OpenSetHead(classifier, 1, 0).predict(std::vector<float>(hidden.begin(), hidden.end()), 1).front();
  prediction.is_featureless = is_featureless(classifier, prediction.best, texture_of(pixels, shape));
}

}  // namespace tessera::nn
