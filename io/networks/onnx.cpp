#include <onnx/onnx_pb.h>

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/version.hpp"
#include "io/networks/export.hpp"
#include "nn/open_set.hpp"
#include "nn/texture.hpp"
#include "nn/wearer_frame.hpp"

namespace tessera::io {
namespace {

using Shape = std::vector<Index>;

/// Builds a graph node by node. Values are known by the names that the calls return.
class Graph {
 public:
  /// Old enough for every runtime that is in use.
  Graph() {
    model_.set_ir_version(7);
    model_.add_opset_import()->set_version(13);
    model_.set_producer_name("tessera");
    model_.set_producer_version(version());
    graph().set_name("tessera");
  }

  std::string input(const std::string& name, const Shape& item) {
    return describe(*graph().add_input(), name, item, onnx::TensorProto::FLOAT);
  }
  void output(const std::string& value, const std::string& name, const Shape& item,
              onnx::TensorProto::DataType type = onnx::TensorProto::FLOAT) {
    auto& node = *graph().add_node();
    node.set_op_type("Identity");
    node.add_input(value);
    node.add_output(describe(*graph().add_output(), name, item, type));
  }

  std::string floats(const Shape& shape, const std::vector<float>& values) {
    auto& tensor = add_tensor(shape, onnx::TensorProto::FLOAT);
    tensor.mutable_float_data()->Add(values.begin(), values.end());
    return tensor.name();
  }
  std::string integer(const Shape& shape, Index value) {
    auto& tensor = add_tensor(shape, onnx::TensorProto::INT64);
    tensor.add_int64_data(value);
    return tensor.name();
  }

  /// An attribute with one value is a number, and one with more is a list, as "axes" always is.
  std::string node(const std::string& kind, const std::vector<std::string>& inputs,
                   const std::map<std::string, Shape>& attributes = {}) {
    auto& node = *graph().add_node();
    node.set_op_type(kind);
    for (const auto& input : inputs) node.add_input(input);
    node.add_output(kind + "_" + std::to_string(graph().node_size()));
    for (const auto& [name, values] : attributes) {
      auto& attribute = *node.add_attribute();
      attribute.set_name(name);
      const bool is_list = values.size() > 1 || name == "axes";
      attribute.set_type(is_list ? onnx::AttributeProto::INTS : onnx::AttributeProto::INT);
      if (!is_list) attribute.set_i(values.front());
      if (is_list) attribute.mutable_ints()->Add(values.begin(), values.end());
    }
    return node.output(0);
  }

  std::string number(float value) { return floats({}, {value}); }
  /// The axis goes.
  std::string sum(const std::string& value, Index axis) {
    return node("ReduceSum", {value, integer({1}, axis)}, {{"keepdims", {0}}});
  }
  /// (batch): of the squares of all an item's values.
  std::string sum_of_squares(const std::string& value) {
    return sum(node("Flatten", {node("Mul", {value, value})}), 1);
  }

  std::string dense(const std::string& input, const nn::Dense& layer) {
    return node("Gemm",
                {input, floats({layer.outputs, layer.inputs}, layer.weights), floats({layer.outputs}, layer.biases)},
                {{"transB", {1}}});
  }

  std::string bytes(const std::vector<std::string>& classes) {
    auto& entry = *model_.add_metadata_props();
    entry.set_key("classes");
    entry.set_value(tessera::to_text(Json(classes)));
    return model_.SerializeAsString();
  }

 private:
  onnx::GraphProto& graph() { return *model_.mutable_graph(); }

  onnx::TensorProto& add_tensor(const Shape& shape, onnx::TensorProto::DataType type) {
    auto& tensor = *graph().add_initializer();
    tensor.set_name("constant_" + std::to_string(graph().initializer_size()));
    tensor.set_data_type(type);
    for (const Index extent : shape) tensor.add_dims(extent);
    return tensor;
  }

  static std::string describe(onnx::ValueInfoProto& value, const std::string& name, const Shape& item,
                              onnx::TensorProto::DataType element) {
    value.set_name(name);
    auto& type = *value.mutable_type()->mutable_tensor_type();
    type.set_elem_type(element);
    type.mutable_shape()->add_dim()->set_dim_param("batch");
    for (const Index extent : item) type.mutable_shape()->add_dim()->set_dim_value(extent);
    return name;
  }

  onnx::ModelProto model_;
};

/// Turns each (rows, columns) matrix of `values` into its transpose.
std::vector<float> transposed(const std::vector<float>& values, Index rows, Index columns) {
  std::vector<float> turned(values.size());
  for (Index i = 0; i < std::ssize(values); ++i) {
    const Index within = i % (rows * columns);
    turned[i - within + within % columns * rows + within / columns] = values[i];
  }
  return turned;
}

std::string add_cell(Graph& graph, const std::string& sequence, const nn::Dense& cell, Index units) {
  std::vector<float> of_input;
  std::vector<float> of_output;
  std::vector<float> biases;
  // ONNX has the gates in the order input, output, forget, candidate.
  for (const Index gate : {0, 3, 2, 1}) {
    for (Index row = gate * units; row < (gate + 1) * units; ++row) {
      const auto weights = cell.weights.begin() + row * cell.inputs;
      of_input.insert(of_input.end(), weights, weights + units);
      of_output.insert(of_output.end(), weights + units, weights + 2 * units);
      biases.push_back(cell.biases[row]);
    }
  }
  biases.resize(8 * units);
  const Shape shape = {1, 4 * units, units};
  const auto outputs = graph.node(
      "LSTM",
      {sequence, graph.floats(shape, of_input), graph.floats(shape, of_output), graph.floats({1, 8 * units}, biases)},
      {{"hidden_size", {units}}});
  return graph.node("Squeeze", {outputs, graph.integer({1}, 1)});
}

/// (step, batch, axis) accelerations, as "nn/wearer_frame.hpp" turns them.
std::string in_wearer_frame(Graph& graph, const std::string& samples, Index steps) {
  const auto sum = [&](const std::string& value, Index axis) {
    return graph.node("ReduceSum", {value, graph.integer({1}, axis)});
  };
  const auto dot = [&](const std::string& a, const std::string& b) { return sum(graph.node("Mul", {a, b}), 2); };
  const auto without = [&](const std::string& value, const std::string& part, const std::string& direction) {
    return graph.node("Sub", {value, graph.node("Mul", {part, direction})});
  };
  const auto direction = [&](const std::string& value, float floor) {
    const auto square = graph.node("Add", {dot(value, value), graph.number(floor * floor)});
    return graph.node("Div", {value, graph.node("Sqrt", {square})});
  };
  const float share = 1 / static_cast<float>(steps);
  std::vector<float> halves(steps, 2 * share);
  std::fill_n(halves.begin(), steps / 2, -2 * share);
  const auto up = direction(sum(graph.node("Mul", {samples, graph.number(share)}), 0), nn::gravity_floor);
  const auto change = sum(graph.node("Mul", {samples, graph.floats({steps, 1, 1}, halves)}), 0);
  const auto tipping = direction(without(change, dot(change, up), up), nn::tipping_floor);
  const auto vertical = dot(samples, up);
  const auto along = dot(samples, tipping);
  const auto rest = without(without(samples, vertical, up), along, tipping);
  return graph.node("Concat", {vertical, along, graph.node("Sqrt", {dot(rest, rest)})}, {{"axis", {2}}});
}

/// (batch): the distance of "nn/open_set.hpp", from the (batch, unit) hidden layer.
std::string distance_of(Graph& graph, const nn::Classifier& classifier, const std::string& hidden,
                        const std::string& probabilities) {
  const Index units = classifier.network.shape.hidden;
  const std::map<std::string, Shape> over_points = {{"axes", {1}}, {"keepdims", {0}}};
  const auto second_axis = graph.integer({1}, 1);
  // A hidden layer of zeros stays so.
  const auto length = graph.node("Max", {graph.node("Sqrt", {graph.sum_of_squares(hidden)}), graph.number(1e-30F)});
  const auto direction = graph.node("Div", {hidden, graph.node("Unsqueeze", {length, second_axis})});
  const auto points = [&](const std::vector<float>& rows) {
    return graph.floats({std::ssize(rows) / units, units}, rows);
  };
  const auto times = [&](const std::vector<float>& rows) {
    return graph.node("Gemm", {direction, points(rows)}, {{"transB", {1}}});
  };
  if (classifier.centres.empty()) {
    const auto cosine = graph.node("ReduceMax", {times(classifier.exemplars)}, over_points);
    const auto square = graph.node("Mul", {graph.number(2), graph.node("Sub", {graph.number(1), cosine})});
    return graph.node("Sqrt", {graph.node("Relu", {square})});
  }
  const auto plain = graph.node("Unsqueeze", {direction, second_axis});
  const auto weighted = graph.node("Unsqueeze", {times(classifier.precision), second_axis});
  const auto nearest = [&](const std::vector<float>& rows) {
    const auto products = graph.node("Mul", {graph.node("Sub", {plain, points(rows)}),
                                             graph.node("Sub", {weighted, points(times_precision(classifier, rows))})});
    const auto square = graph.node("ReduceMin", {graph.sum(products, 2)}, over_points);
    return graph.node("Sqrt", {graph.node("Max", {square, graph.number(nn::min_square_distance)})});
  };
  auto distance = nearest(classifier.centres);
  if (!classifier.unknown_exemplars.empty()) {
    const auto ratio = graph.node("Div", {distance, nearest(classifier.unknown_exemplars)});
    distance = graph.node("Mul", {distance, graph.node("Max", {ratio, graph.number(1)})});
  }
  return graph.node("Div", {distance, graph.node("ReduceMax", {probabilities}, over_points)});
}

/// (batch): the test of "nn/texture.hpp", for (batch, channel, y, x) pixels whose `best` classes are known.
std::string is_featureless(Graph& graph, const nn::Classifier& classifier, const std::string& pixels,
                           const std::string& best) {
  const auto& shape = classifier.network.shape;
  const Index lag = nn::texture_lag(shape);
  const auto squared_differences = [&](Index axis) {
    const auto from = [&](Index first) {
      return graph.node("Slice", {pixels, graph.integer({1}, first), graph.integer({1}, first + shape.side - lag),
                                  graph.integer({1}, axis)});
    };
    return graph.sum_of_squares(graph.node("Sub", {from(lag), from(0)}));
  };
  const auto over = [&](const std::string& value, Index count) {
    return graph.node("Div", {value, graph.number(static_cast<float>(count))});
  };
  const auto semivariance = over(graph.node("Add", {squared_differences(2), squared_differences(3)}),
                                 4 * (shape.side - lag) * shape.side * shape.depth);
  const auto variance = over(
      graph.sum_of_squares(graph.node("Sub", {pixels, graph.node("GlobalAveragePool", {pixels})})), shape.values_at(0));
  // A flat image has no correlation.
  const auto correlation = graph.node(
      "Where", {graph.node("Greater", {semivariance, graph.number(0)}),
                graph.node("Sub", {graph.number(1), graph.node("Div", {semivariance, variance})}), graph.number(0)});
  const auto is_below = [&](const std::string& value, float nn::Texture::*figure) {
    std::vector<float> limits;
    for (const auto& texture : classifier.texture_limits) limits.push_back(texture.*figure);
    return graph.node("Less", {value, graph.node("Gather", {graph.floats({shape.classes}, limits), best})});
  };
  return graph.node("Or", {is_below(graph.node("Sqrt", {semivariance}), &nn::Texture::detail),
                           is_below(correlation, &nn::Texture::correlation)});
}

}  // namespace

std::string to_onnx(const nn::LstmModel& model) {
  Graph graph;
  const Index units = model.shape.units;
  auto value =
      graph.node("Transpose", {graph.input("accelerations", {model.shape.window, nn::axes})}, {{"perm", {1, 0, 2}}});
  if (model.frame == nn::Frame::wearer) value = in_wearer_frame(graph, value, model.shape.window);
  value =
      graph.node("MatMul", {value, graph.floats({nn::axes, units}, transposed(model.input.weights, units, nn::axes))});
  value = graph.node("Relu", {graph.node("Add", {value, graph.floats({units}, model.input.biases)})});
  for (const auto& cell : model.cells) value = add_cell(graph, value, cell, units);
  value = graph.node("Gather", {value, graph.integer({}, model.shape.window - 1)});
  graph.output(graph.node("Softmax", {graph.dense(value, model.output)}), "probability", {model.output.outputs});
  return graph.bytes({nn::label_names.begin(), nn::label_names.end()});
}

std::string to_onnx(const nn::Classifier& classifier) {
  Graph graph;
  const auto& network = classifier.network;
  const auto& shape = network.shape;
  const auto pixels = graph.input(shape.depth == 1 ? "grey" : "rgb", {shape.depth, shape.side, shape.side});
  auto value = graph.node("Sub", {pixels, graph.number(nn::level_centre)});
  value = graph.node("Mul", {value, graph.number(1 / nn::level_spread)});
  // ONNX has channels before rows and columns.
  for (const auto& layer : network.convolutions) {
    const Index depth = layer.inputs / nn::taps;
    value = graph.node("Conv",
                       {value, graph.floats({layer.outputs, depth, 3, 3}, transposed(layer.weights, nn::taps, depth)),
                        graph.floats({layer.outputs}, layer.biases)});
    value = graph.node("MaxPool", {graph.node("Relu", {value})}, {{"kernel_shape", {2, 2}}, {"strides", {2, 2}}});
  }
  auto hidden = network.hidden;
  hidden.weights = transposed(hidden.weights, hidden.inputs / nn::channels, nn::channels);
  value = graph.node("Relu", {graph.dense(graph.node("Flatten", {value}), hidden)});
  const auto logits = graph.dense(value, network.output);
  const auto probabilities = graph.node("Softmax", {logits});
  graph.output(probabilities, "probability", {shape.classes});
  graph.output(value, "hidden", {shape.hidden});

  const auto best = graph.node("ArgMax", {logits}, {{"axis", {1}}, {"keepdims", {0}}});
  auto score = graph.node("Neg", {distance_of(graph, classifier, value, probabilities)});
  if (!classifier.texture_limits.empty())
    score = graph.node("Where", {is_featureless(graph, classifier, pixels, best), graph.number(-INFINITY), score});
  std::vector<float> thresholds;
  for (const auto& measures : classifier.thresholds) thresholds.push_back(measures[nn::Measure::nearness]);
  const auto is_known =
      graph.node("GreaterOrEqual", {score, graph.node("Gather", {graph.floats({shape.classes}, thresholds), best})});
  graph.output(score, "known_score", {});
  graph.output(graph.node("Where", {is_known, best, graph.integer({}, -1)}), "label", {}, onnx::TensorProto::INT64);
  return graph.bytes(classifier.classes);
}

}  // namespace tessera::io
