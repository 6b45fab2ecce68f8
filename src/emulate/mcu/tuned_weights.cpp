#include "emulate/mcu/tuned_weights.hpp"

#include <cmath>
#include <numbers>

namespace tessera::mcu {
namespace {

constexpr Index block_units = 4;
constexpr int table_steps = 256;
/// As in the firmware: the chords between the table's entries then lie neither above 2^x nor below it, on average.
constexpr double centring = 1 - 6.1e-7;

}  // namespace

std::vector<float> tuned_weights(const nn::LstmModel& model) {
  std::vector<float> values;
  for (int step = 0; step <= table_steps; ++step)
    values.push_back(static_cast<float>(centring * std::exp2(static_cast<double>(step) / table_steps)));
  for (Index unit = 0; unit < model.shape.units; ++unit) {
    for (Index axis = 0; axis < nn::axes; ++axis) values.push_back(model.input.weights[unit * nn::axes + axis]);
    values.push_back(model.input.biases[unit]);
  }
  const Index units = round_up(model.shape.units, block_units);
  const auto padded = with_units(model, units);
  for (const auto& cell : padded.cells) {
    for (Index first = 0; first < units; first += block_units) {
      // The biases come before the first input.
      for (Index input = -1; input < cell.inputs; ++input) {
        for (Index slot = 0; slot < 4 * block_units; ++slot) {
          const Index gate = slot % 4;
          const Index row = gate * units + first + slot / 4;
          const double weight = input < 0 ? cell.biases[row] : cell.weights[row * cell.inputs + input];
          values.push_back(static_cast<float>(weight * (gate == 1 ? -2 : -1) * std::numbers::log2e));
        }
      }
    }
  }
  values.insert(values.end(), model.output.weights.begin(), model.output.weights.end());
  values.insert(values.end(), model.output.biases.begin(), model.output.biases.end());
  return values;
}

Index tuned_work_floats(const nn::LstmShape& shape) {
  return (2 * shape.layers + 5) * round_up(shape.units, block_units);
}

}  // namespace tessera::mcu
