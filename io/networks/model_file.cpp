#include "io/networks/model_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/matrix.hpp"
#include "io/result/stored_result.hpp"

namespace tessera::io {
namespace {

std::string group_of(std::size_t layer) { return fmt::format("layers/{}/", layer); }

void add_layers(engine::Result& result, const std::vector<std::string>& classes,
                const std::vector<nn::Dense*>& layers) {
  result.add("classes", classes);
  const auto add_axis = [&](const std::string& side, std::size_t layer, Index size) {
    Dimension axis{fmt::format("{}_{}", side, layer), size};
    result.add({axis.name, {axis}, side + " of a layer", ""}, first_indices(size));
    return axis;
  };
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const auto output = add_axis("output", i, layers[i]->outputs);
    const auto input = add_axis("input", i, layers[i]->inputs);
    result.add({group_of(i) + "weights", {output, input}, "weights"}, layers[i]->weights);
    result.add({group_of(i) + "biases", {output}, "biases"}, layers[i]->biases);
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

double attribute_within(const StoredResult& file, const std::string& name, double min, double max) {
  const double value = file.number_attribute(name);
  if (!(value >= min && value <= max)) file.refuse_as_damaged(fmt::format("its {} is {}", name, value));
  return value;
}

Index size_within(const StoredResult& file, const std::string& name, Index min, Index max) {
  return static_cast<Index>(attribute_within(file, name, static_cast<double>(min), static_cast<double>(max)));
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

Schema lstm_schema() {
  return {dimension("classes", "name of the class"),
          dimension("output_*", "output of a layer"),
          dimension("input_*", "input of a layer"),
          {.name = "layers/*", .long_name = "weights and biases"}};
}

void add_lstm(engine::Result& result, nn::LstmModel model) {
  result.set_attribute("lstm_units", model.shape.units);
  result.set_attribute("lstm_layers", model.shape.layers);
  result.set_attribute("window", model.shape.window);
  result.set_attribute("frame", nn::frame_names.at(static_cast<int>(model.frame)));
  add_layers(result, {nn::label_names.begin(), nn::label_names.end()}, model.layers());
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

Schema classifier_schema() {
  return lstm_schema() +
         Schema{dimension("measures", "sign of a known image"),
                {"threshold", {"classes", "measures"}, "least value of a known image"},
                dimension("exemplar", "training image"),
                {"features", {"exemplar", "output_3"}, "hidden layer, scaled to length 1"},
                {"distance/centre", {"classes", "output_3"}, "mean of the class's hidden layers, each of length 1"},
                {"distance/precision", {"output_3", "input_4"}, "inverse of their covariance about the centres"},
                dimension("unknown_image", "image of --unknown"),
                {"distance/unknown", {"unknown_image", "output_3"}, "hidden layer, scaled to length 1"},
                {"texture/detail", {"classes"}, "least of a known image; a blank has none"},
                {"texture/correlation", {"classes"}, "least of a known image; noise has none"},
                dimension("held_out_image", "validation image"),
                {"held_out/class",
                 {"held_out_image"},
                 "index into /classes of the prediction",
                 "",
                 Role::none,
                 SampleType::int64,
                 "",
                 "classes"},
                {"held_out/measure", {"held_out_image", "measures"}, "value of each measure"}};
}

void add_classifier(engine::Result& result, nn::Classifier classifier) {
  const auto& shape = classifier.network.shape;
  result.set_attribute("side", shape.side);
  result.set_attribute("hidden", shape.hidden);
  result.set_attribute("dropout", classifier.dropout);
  add_layers(result, classifier.classes, classifier.network.layers());
  result.add("measures", std::vector<std::string>(nn::Measure::names.begin(), nn::Measure::names.end()));
  result.add("threshold", flat(classifier.thresholds));
  result.add_counting_dimension("exemplar", std::ssize(classifier.exemplars) / shape.hidden);
  result.add("features", classifier.exemplars);
  result.add("distance/centre", classifier.centres);
  result.add("distance/precision", classifier.precision);
  if (const Index count = std::ssize(classifier.unknown_exemplars) / shape.hidden; count > 0) {
    result.add_counting_dimension("unknown_image", count);
    result.add("distance/unknown", classifier.unknown_exemplars);
  }
  std::vector<float> details;
  std::vector<float> correlations;
  for (const auto& [detail, correlation] : classifier.texture_limits) {
    details.push_back(detail);
    correlations.push_back(correlation);
  }
  result.add("texture/detail", details);
  result.add("texture/correlation", correlations);
  result.add_counting_dimension("held_out_image", std::ssize(classifier.held_out));
  result.add("held_out/class", classifier.held_out_classes);
  result.add("held_out/measure", flat(classifier.held_out));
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
