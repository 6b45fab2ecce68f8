#include <fmt/format.h>

#include "base/text.hpp"
#include "io/networks/c_text.hpp"
#include "io/networks/export.hpp"

namespace tessera::io {
namespace {

struct Header {
  std::string prefix;  ///< of its macros; its arrays have it in lower case
  std::string about;
  std::vector<std::pair<const char*, Index>> sizes;
  std::vector<std::string> classes;
  std::string more{};
  std::string array = "weights";  ///< its name, after the prefix
};

std::string text_of(const Header& header, const std::vector<nn::Dense*>& layers) {
  auto text = fmt::format(
      "/* Written by tessera export.\n * {0}\n * Each layer has its (output, input) weights, then its biases. */\n"
      "#ifndef {1}_WEIGHTS_H\n#define {1}_WEIGHTS_H\n\n#define {1}_CLASSES {2}\n",
      header.about, header.prefix, header.classes.size());
  for (const auto& [name, size] : header.sizes) text += fmt::format("#define {}_{} {}\n", header.prefix, name, size);
  std::size_t offset = 0;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    text += fmt::format("#define {}_LAYER_{}_OFFSET {} /* {} outputs, {} inputs */\n", header.prefix, i, offset,
                        layers[i]->outputs, layers[i]->inputs);
    offset += layers[i]->weights.size() + layers[i]->biases.size();
  }
  const auto prefix = lower_case(header.prefix);
  text += fmt::format("\nstatic const char *const {}_class_names[] = {{\n", prefix);
  for (const auto& name : header.classes) text += fmt::format("  {},\n", c_string(name));
  return fmt::format("{}}};\n\n{}{}\n#endif\n", text, header.more,
                     c_array("static const float " + prefix + "_" + header.array, nn::in_one_array(layers)));
}

}  // namespace

std::string to_c_header(nn::LstmModel model) {
  const bool is_wearers = model.frame == nn::Frame::wearer;
  // The array has a name for each frame, so that code which feeds it the other does not compile.
  const std::string array = is_wearers ? "wearer_weights" : "weights";
  return text_of(
      {"FALLS",
       fmt::format("Input: windows in g at 100 Hz, {}.\n"
                   " * A ReLU layer, the LSTM cells, and a softmax layer. A cell takes its input and then its last\n"
                   " * output; its rows are the input gate, the candidate, the forget gate and the output gate.",
                   is_wearers ? "in the wearer's frame, as the firmware's posture.h finds it" : "as x, y and z"),
       {{"UNITS", model.shape.units}, {"LAYERS", model.shape.layers}, {"WINDOW", model.shape.window}},
       {nn::label_names.begin(), nn::label_names.end()},
       fmt::format("/* The firmware's FallsNetwork. */\n#define FALLS_NETWORK \\\n  {{.units = FALLS_UNITS, .layers = "
                   "FALLS_LAYERS, .window = FALLS_WINDOW, .weights = falls_{}, .wearer_frame = {:d}}}\n\n",
                   array, is_wearers),
       array},
      model.layers());
}

std::string to_c_header(nn::Classifier classifier) {
  const auto& shape = classifier.network.shape;
  std::vector<float> thresholds;
  for (const auto& row : classifier.thresholds) thresholds.insert(thresholds.end(), row.begin(), row.end());
  auto more =
      fmt::format("#define CLASSIFY_DROPOUT {:.8e}f\n/* For each class, the minimum {}. */\n{}\n", classifier.dropout,
                  fmt::join(nn::Measure::names, ", "), c_array("static const float classify_thresholds", thresholds));
  if (!classifier.centres.empty()) {
    more +=
        "/* Distances are Mahalanobis's, from the hidden layer at length 1 to the nearest (class, unit) centre,\n"
        " * divided by the greatest probability. */\n" +
        c_array("static const float classify_centres", classifier.centres) +
        c_array("static const float classify_precision", classifier.precision) + "\n";
  }
  if (!classifier.unknown_exemplars.empty()) {
    more += "/* Where one of these (image, unit) points is nearer, the distance grows by the ratio of the two. */\n" +
            c_array("static const float classify_unknown", classifier.unknown_exemplars) + "\n";
  }
  return text_of(
      {"CLASSIFY",
       fmt::format("Input: ({} - {}) / {}. Three 3x3 convolutions, each with ReLU and 2x2 max pooling, a ReLU layer,\n"
                   " * and a softmax layer. Maps and windows are in the order (y, x, channel).",
                   shape.depth == 1 ? "grey" : "red, green and blue", nn::level_centre, nn::level_spread),
       {{"SIDE", shape.side}, {"DEPTH", shape.depth}, {"CHANNELS", nn::channels}, {"HIDDEN", shape.hidden}},
       classifier.classes,
       more},
      classifier.network.layers());
}

}  // namespace tessera::io
