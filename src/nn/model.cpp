#include "nn/model.hpp"

#include <algorithm>
#include <cmath>

#include "base/random.hpp"

namespace tessera::nn {
namespace {

/// Uniform weights of variance `gain` / inputs.
void randomise(Dense& layer, double gain, Index seed, Index number) {
  Random random(seed, Purpose::nn_weights, number);
  const double bound = std::sqrt(3 * gain / static_cast<double>(layer.inputs));
  for (float& weight : layer.weights) weight = static_cast<float>(bound * (2 * random.uniform() - 1));
}

/// Copies what two layers have in common, where their outputs and inputs come in so many equal groups.
void copy_common(const Dense& from, Dense& to, Index output_groups, Index input_groups) {
  const Index outputs = std::min(from.outputs, to.outputs) / output_groups;
  const Index inputs = std::min(from.inputs, to.inputs) / input_groups;
  for (Index group = 0; group < output_groups; ++group) {
    for (Index output = 0; output < outputs; ++output) {
      const Index from_row = group * from.outputs / output_groups + output;
      const Index to_row = group * to.outputs / output_groups + output;
      to.biases[to_row] = from.biases[from_row];
      for (Index part = 0; part < input_groups; ++part) {
        std::copy_n(&from.weights[from_row * from.inputs + part * from.inputs / input_groups], inputs,
                    &to.weights[to_row * to.inputs + part * to.inputs / input_groups]);
      }
    }
  }
}

}  // namespace

std::vector<float> in_one_array(const std::vector<Dense*>& layers) {
  std::vector<float> values;
  for (const auto* layer : layers) {
    values.insert(values.end(), layer->weights.begin(), layer->weights.end());
    values.insert(values.end(), layer->biases.begin(), layer->biases.end());
  }
  return values;
}

LstmModel::LstmModel(LstmShape shape)
    : shape(shape),
      input(axes, shape.units),
      cells(shape.layers, Dense(2 * shape.units, 4 * shape.units)),
      output(shape.units, std::ssize(label_names)) {}

std::vector<Dense*> LstmModel::layers() {
  std::vector<Dense*> all = {&input};
  for (auto& cell : cells) all.push_back(&cell);
  all.push_back(&output);
  return all;
}

LstmModel with_units(const LstmModel& model, Index units) {
  LstmModel resized({units, model.shape.layers, model.shape.window});
  resized.frame = model.frame;
  copy_common(model.input, resized.input, 1, 1);
  for (Index layer = 0; layer < model.shape.layers; ++layer)
    copy_common(model.cells[layer], resized.cells[layer], 4, 2);
  copy_common(model.output, resized.output, 1, 1);
  return resized;
}

LstmModel random_lstm(LstmShape shape, Index seed, Frame frame) {
  LstmModel model(shape);
  model.frame = frame;
  Index number = 0;
  for (auto* layer : model.layers()) randomise(*layer, layer == &model.input ? 2 : 1, seed, number++);
  // The forget bias of 1, so that a new cell remembers.
  for (auto& cell : model.cells) std::fill_n(cell.biases.begin() + 2 * shape.units, shape.units, 1);
  return model;
}

CnnModel::CnnModel(CnnShape shape)
    : shape(shape),
      convolutions{Dense(taps * shape.depth, channels), Dense(Index{taps} * channels, channels),
                   Dense(Index{taps} * channels, channels)},
      hidden(shape.values_at(3), shape.hidden),
      output(shape.hidden, shape.classes) {}

std::vector<Dense*> CnnModel::layers() {
  return {&convolutions[0], &convolutions[1], &convolutions[2], &hidden, &output};
}

CnnModel random_cnn(CnnShape shape, Index seed) {
  CnnModel model(shape);
  Index number = 0;
  // Max pooling makes up for what ReLU takes from the variance.
  for (auto* layer : model.layers()) randomise(*layer, 1, seed, number++);
  return model;
}

}  // namespace tessera::nn
