#include "io/networks/model_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/result.hpp"
#include "io/result/stored_result.hpp"

namespace tessera::io {
namespace {

std::string group_of(std::size_t layer) { return fmt::format("layers/{}/", layer); }

void add_layers(engine::Result& file, const std::vector<nn::Dense*>& layers) {
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const auto output =
        file.add_counting_dimension(fmt::format("output_{}", i), layers[i]->outputs, "output of a layer");
    const auto input = file.add_counting_dimension(fmt::format("input_{}", i), layers[i]->inputs, "input of a layer");
    file.add({group_of(i) + "weights", {output, input}, "weights"}, layers[i]->weights);
    file.add({group_of(i) + "biases", {output}, "biases"}, layers[i]->biases);
  }
}

std::vector<float> finite_floats(const StoredResult& file, const std::string& name, const std::vector<Index>& shape) {
  auto values = file.floats(name, shape);
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
    file.refuse_as_damaged("/" + name + " holds NaN or infinity");
  return values;
}

void read_layers(const StoredResult& file, const std::vector<nn::Dense*>& layers) {
  for (std::size_t i = 0; i < layers.size(); ++i) {
    layers[i]->weights = finite_floats(file, group_of(i) + "weights", {layers[i]->outputs, layers[i]->inputs});
    layers[i]->biases = finite_floats(file, group_of(i) + "biases", {layers[i]->outputs});
  }
}

double attribute_within(const StoredResult& file, const std::string& name, double least, double most) {
  const double value = file.number_attribute(name);
  if (!(value >= least && value <= most)) file.refuse_as_damaged(fmt::format("its {} is {}", name, value));
  return value;
}

Index size_within(const StoredResult& file, const std::string& name, Index least, Index most) {
  return static_cast<Index>(attribute_within(file, name, static_cast<double>(least), static_cast<double>(most)));
}

std::vector<float> flat(const std::vector<nn::Measures>& rows) {
  std::vector<float> values;
  for (const auto& row : rows) values.insert(values.end(), row.begin(), row.end());
  return values;
}

std::vector<nn::Measures> read_measures(const StoredResult& file, const std::string& name, Index count) {
  const auto values = finite_floats(file, name, {count, nn::Measure::count});
  std::vector<nn::Measures> rows(count);
  for (Index i = 0; i < count; ++i) std::copy_n(&values[i * nn::Measure::count], nn::Measure::count, rows[i].begin());
  return rows;
}

/// What the distance and the test for featureless images need.
void add_distance(engine::Result& file, const nn::Classifier& classifier, const Dimension& classes,
                  const Dimension& unit) {
  file.add({"distance/centre", {classes, unit}, "mean of the class's hidden layers, each of length 1"},
           classifier.centres);
  file.add({"distance/precision", {unit, {"input_4", unit.size}}, "inverse of their covariance about the centres"},
           classifier.precision);
  if (const Index count = std::ssize(classifier.unknown_exemplars) / unit.size; count > 0) {
    const auto unknown = file.add_counting_dimension("unknown_image", count, "image of --unknown");
    file.add({"distance/unknown", {unknown, unit}, "hidden layer, scaled to length 1"}, classifier.unknown_exemplars);
  }
  std::vector<float> details;
  std::vector<float> correlations;
  for (const auto& [detail, correlation] : classifier.texture_limits) {
    details.push_back(detail);
    correlations.push_back(correlation);
  }
  file.add({"texture/detail", {classes}, "least of a known image; a blank has none"}, details);
  file.add({"texture/correlation", {classes}, "least of a known image; noise has none"}, correlations);
}

void read_distance(const StoredResult& file, nn::Classifier& classifier) {
  const auto& shape = classifier.network.shape;
  classifier.centres = finite_floats(file, "distance/centre", {shape.classes, shape.hidden});
  classifier.precision = finite_floats(file, "distance/precision", {shape.hidden, shape.hidden});
  if (file.has("distance/unknown"))
    classifier.unknown_exemplars = finite_floats(file, "distance/unknown", {any_extent, shape.hidden});
  const auto details = finite_floats(file, "texture/detail", {shape.classes});
  const auto correlations = finite_floats(file, "texture/correlation", {shape.classes});
  for (Index i = 0; i < shape.classes; ++i) classifier.texture_limits.push_back({details[i], correlations[i]});
}

}  // namespace

void add_lstm(engine::Result& file, nn::LstmModel model) {
  file.set_attribute("lstm_units", model.shape.units);
  file.set_attribute("lstm_layers", model.shape.layers);
  file.set_attribute("window", model.shape.window);
  file.set_attribute("frame", nn::frame_names.at(static_cast<int>(model.frame)));
  file.add_names("classes", {nn::label_names.begin(), nn::label_names.end()}, "name of the class");
  add_layers(file, model.layers());
}

nn::LstmModel read_lstm(const Path& path) {
  const StoredResult file(path, {"falls-train"}, "a model of falls");
  nn::LstmModel model({size_within(file, "lstm_units", 1, nn::max_units),
                       size_within(file, "lstm_layers", 1, nn::max_layers),
                       size_within(file, "window", 1, nn::max_window)});
  // The models of 0.1 name no frame, and see the sensor's.
  for (const auto& name : file.file().text_attribute("/", "frame")) {
    const Index number = std::ranges::find(nn::frame_names, name) - nn::frame_names.begin();
    if (number == std::ssize(nn::frame_names)) file.refuse_as_damaged(fmt::format("its frame is '{:.40}'", name));
    model.frame = static_cast<nn::Frame>(number);
  }
  read_layers(file, model.layers());
  return model;
}

void add_classifier(engine::Result& file, nn::Classifier classifier) {
  const auto& shape = classifier.network.shape;
  file.set_attribute("side", shape.side);
  file.set_attribute("hidden", shape.hidden);
  file.set_attribute("dropout", classifier.dropout);
  const auto classes = file.add_names("classes", classifier.classes, "name of the class");
  add_layers(file, classifier.network.layers());
  const auto measure =
      file.add_names("measures", {nn::Measure::names.begin(), nn::Measure::names.end()}, "sign of a known image");
  file.add({"threshold", {classes, measure}, "least value of a known image"}, flat(classifier.thresholds));
  const auto exemplar =
      file.add_counting_dimension("exemplar", std::ssize(classifier.exemplars) / shape.hidden, "training image");
  file.add({"features", {exemplar, {"output_3", shape.hidden}}, "hidden layer, scaled to length 1"},
           classifier.exemplars);
  add_distance(file, classifier, classes, {"output_3", shape.hidden});
  const auto held_out =
      file.add_counting_dimension("held_out_image", std::ssize(classifier.held_out), "validation image");
  file.add({"held_out/class", {held_out}, "index into /classes of the prediction", ""}, classifier.held_out_classes);
  file.add({"held_out/measure", {held_out, measure}, "value of each measure"}, flat(classifier.held_out));
}

nn::Classifier read_classifier(const Path& path) {
  const StoredResult file(path, {"classify-train"}, "an image classifier");
  auto classes = file.texts("classes");
  const Index count = std::ssize(classes);
  nn::CnnShape shape{count, size_within(file, "side", nn::min_side, nn::max_side),
                     size_within(file, "hidden", 1, nn::max_hidden)};
  // The two large layers must be in the file before room is made for them.
  if (file.shape("layers/3/weights") != std::vector{shape.hidden, shape.values_at(3)} ||
      file.shape("layers/4/weights") != std::vector{shape.classes, shape.hidden})
    file.refuse_as_damaged("its layers do not have the sizes that its attributes give");
  if (file.shape("layers/0/weights", {nn::channels, any_extent}).back() != nn::taps) shape.depth = nn::colours;
  nn::Classifier classifier{nn::CnnModel(shape), std::move(classes),
                            attribute_within(file, "dropout", 0, nn::max_dropout),
                            finite_floats(file, "features", {any_extent, shape.hidden})};
  if (classifier.exemplars.empty()) file.refuse_as_damaged("/features is empty");
  read_layers(file, classifier.network.layers());
  if (file.has("distance/centre") || file.has("distance/precision")) read_distance(file, classifier);
  classifier.thresholds = read_measures(file, "threshold", count);
  const auto& predicted = classifier.held_out_classes = file.indices("held_out/class", {any_extent});
  if (predicted.empty() || std::ranges::min(predicted) < 0 || std::ranges::max(predicted) >= count) {
    file.refuse_as_damaged("/held_out/class does not index /classes");
  }
  classifier.held_out = read_measures(file, "held_out/measure", std::ssize(predicted));
  return classifier;
}

}  // namespace tessera::io
