#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/portable.hpp"

// The two networks as plain arrays, in the layout that model files and exports have.
namespace tessera::nn {

/// outputs = weights * inputs + biases
struct Dense {
  Dense() = default;
  Dense(Index inputs, Index outputs) : inputs(inputs), outputs(outputs), weights(inputs * outputs), biases(outputs) {}

  Index inputs = 0;
  Index outputs = 0;
  std::vector<float> weights;  ///< (output, input)
  std::vector<float> biases;

  bool operator==(const Dense&) const = default;
};

/// Each layer's weights, then its biases: what firmware takes.
std::vector<float> in_one_array(const std::vector<Dense*>& layers);

constexpr Index axes = 3;
constexpr double samples_per_second = 100;
enum Label : std::uint8_t { background, alert, fall };
constexpr std::array<const char*, 3> label_names = {"BKG", "ALERT", "FALL"};
constexpr Index label_count = std::ssize(label_names);

/// A GPU keeps the state of a few windows in one team's scratch memory.
constexpr Index max_units = 256;
constexpr Index max_layers = 16;
constexpr Index max_window = 10'000;

struct LstmShape {
  Index units = 32;
  Index layers = 2;
  Index window = 100;
};

/// The axes in which an LSTM's first layer sees a window: those of "nn/wearer_frame.hpp", or the sensor's own.
enum class Frame { wearer, sensor };
constexpr std::array<const char*, 2> frame_names = {"wearer", "sensor"};

/// Takes a window of accelerations in g, and gives the logits of `label_names` after its last sample.
struct LstmModel {
  explicit LstmModel(LstmShape shape = {});

  [[nodiscard]] std::vector<Dense*> layers();

  LstmShape shape;
  Frame frame = Frame::sensor;
  Dense input;  ///< followed by ReLU
  /// One matrix for each cell. Its columns take the cell's input and then its last output, and its rows give the
  /// input gate, the candidate, the forget gate and the output gate. The forget bias is part of the biases.
  std::vector<Dense> cells;
  Dense output;
};

/// The same network with more units that stay zero, or with those taken off again.
LstmModel with_units(const LstmModel& model, Index units);
LstmModel random_lstm(LstmShape shape, Index seed, Frame frame = Frame::sensor);

constexpr int channels = 32;
constexpr int taps = 9;
/// The kernels need four pooled pixels in a row after the last convolution.
constexpr Index min_side = 46;
constexpr Index max_side = 512;
constexpr Index max_hidden = 4096;
constexpr double max_dropout = 0.9;
/// A network's input is (level - level_centre) / level_spread.
constexpr float level_centre = 128;
constexpr float level_spread = 64;
/// The depth of images in red, green and blue.
constexpr int colours = 3;

struct CnnShape {
  Index classes = 15;
  Index side = 128;
  Index hidden = 64;
  Index depth = 1;  ///< of the images: 1 for grey, or `colours`

  /// The side of the input of a convolution, from 0; for 3, that of the features.
  [[nodiscard]] Index side_at(int layer) const { return layer == 0 ? side : (side_at(layer - 1) - 2) / 2; }
  [[nodiscard]] Index depth_at(int layer) const { return layer == 0 ? depth : channels; }
  [[nodiscard]] Index values_at(int layer) const { return side_at(layer) * side_at(layer) * depth_at(layer); }
};

struct CnnModel {
  explicit CnnModel(CnnShape shape = {});

  [[nodiscard]] std::vector<Dense*> layers();

  CnnShape shape;
  /// Each is 3x3, on inputs in the order (y, x, channel), and is followed by ReLU and 2x2 max pooling.
  std::array<Dense, 3> convolutions;
  Dense hidden;  ///< on features in the order (y, x, channel); followed by ReLU and dropout
  Dense output;
};

CnnModel random_cnn(CnnShape shape, Index seed);

/// What tells a known image from an unknown one. Each is higher for a known one.
struct Measure {
  enum : int { dropout_mean, dropout_steadiness, softmax, logit, nearness, count };
  static constexpr std::array<const char*, count> names = {"dropout_mean", "minus_dropout_deviation", "softmax",
                                                           "logit", "minus_distance"};
};
using Measures = std::array<float, Measure::count>;

/// Of an image's pixels that lie a 32nd of its side apart.
struct Texture {
  float detail = 0;       ///< the root of half their mean squared difference, in levels; 0 for a blank
  float correlation = 0;  ///< near 0 for noise
};

/// A CNN, and what it needs to reject images of classes that it has not seen.
struct Classifier {
  CnnModel network;
  std::vector<std::string> classes{};
  double dropout = 0;
  std::vector<float> exemplars{};         ///< (training image, unit) of the hidden layer, each of length 1
  std::vector<Measures> held_out{};       ///< of known images that took no part in training
  std::vector<Index> held_out_classes{};  ///< as predicted
  std::vector<Measures> thresholds{};     ///< for each class

  // A model of release 0.1 has none of these. Its distance is the Euclidean one to the nearest exemplar.
  std::vector<float> centres{};            ///< (class, unit): the means of the exemplars
  std::vector<float> precision{};          ///< (unit, unit): the inverse of their covariance about the centres
  std::vector<float> unknown_exemplars{};  ///< as `exemplars`, of images that are to be rejected
  std::vector<Texture> texture_limits{};   ///< for each class
};

}  // namespace tessera::nn
