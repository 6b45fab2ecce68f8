#include <fmt/format.h>

#include <limits>

#include "base/embed.hpp"
#include "emulate/mcu/tuned_weights.hpp"
#include "io/networks/c_text.hpp"
#include "io/networks/export.hpp"
#include "nn/packing.hpp"
#include "nn/posture.hpp"
#include "nn/test_vectors.hpp"
#include "nn/texture.hpp"

TESSERA_EMBED(kit_makefile, TESSERA_KIT_FOLDER "/Makefile")
TESSERA_EMBED(kit_system_h, TESSERA_KIT_FOLDER "/system.h")
TESSERA_EMBED(kit_system_c, TESSERA_KIT_FOLDER "/system.c")
TESSERA_EMBED(kit_detector_h, TESSERA_KIT_FOLDER "/detector.h")
TESSERA_EMBED(kit_detector_c, TESSERA_KIT_FOLDER "/detector.c")
TESSERA_EMBED(kit_falls_main, TESSERA_KIT_FOLDER "/falls_main.c")
TESSERA_EMBED(kit_classify_h, TESSERA_KIT_FOLDER "/classify.h")
TESSERA_EMBED(kit_classify_c, TESSERA_KIT_FOLDER "/classify.c")
TESSERA_EMBED(kit_classify_main, TESSERA_KIT_FOLDER "/classify_main.c")
TESSERA_EMBED(firmware_exponential_h, TESSERA_FIRMWARE_SOURCES "/exponential.h")
TESSERA_EMBED(firmware_falls_h, TESSERA_FIRMWARE_SOURCES "/falls.h")
TESSERA_EMBED(firmware_posture_h, TESSERA_FIRMWARE_SOURCES "/posture.h")
TESSERA_EMBED(firmware_tuned_c, TESSERA_FIRMWARE_SOURCES "/tuned.c")

namespace tessera::io {
namespace {

constexpr auto kit_notice = "/* Written by tessera export. */\n";

template <class Value>
std::string macro(const std::string& name, const Value& value) {
  return fmt::format("#define {} {}\n", name, value);
}

/// One that the compiler's command line may set.
template <class Value>
std::string setting(const std::string& name, const Value& value, const char* meaning) {
  return fmt::format("#ifndef {0}\n#define {0} {1} /* {2} */\n#endif\n", name, value, meaning);
}

/// What a kit has of its model: model.h, weights.c and test_vector.h.
struct ModelText {
  void add_array(const std::string& name, const std::vector<float>& values, const char* layout,
                 const char* type = "const float") {
    declarations += fmt::format("extern {} {}[{}]; /* {} */\n", type, name, values.size(), layout);
    definitions += "\n" + c_array(fmt::format("{} {}", type, name), values);
  }

  [[nodiscard]] Kit with(const std::map<std::string, std::string_view>& sources) const {
    Kit kit{{"Makefile", std::string(kit_makefile())},
            {"exponential.h", std::string(firmware_exponential_h())},
            {"system.h", std::string(kit_system_h())},
            {"system.c", std::string(kit_system_c())},
            {"model.h", fmt::format("{0}#ifndef {1}_MODEL_H\n#define {1}_MODEL_H\n\n{2}\n#ifdef __cplusplus\nextern "
                                    "\"C\" {{\n#endif\n\n{3}\n#ifdef __cplusplus\n}}\n#endif\n\n#endif\n",
                                    kit_notice, prefix, macros, declarations)},
            {"weights.c", fmt::format("{}#include \"model.h\"\n{}", kit_notice, definitions)},
            {"test_vector.h", kit_notice + test_vector}};
    for (const auto& [name, text] : sources) kit.emplace(name, text);
    // By name, since the folder may hold the user's own sources, or an earlier kit's.
    std::vector<std::string> compiled;
    for (const auto& [name, text] : kit) {
      if (name.ends_with(".c")) compiled.push_back(name);
    }
    constexpr std::string_view mark = "@SOURCES@";
    kit["Makefile"].replace(kit["Makefile"].find(mark), mark.size(), fmt::format("{}", fmt::join(compiled, " ")));
    return kit;
  }

  std::string prefix;
  std::string macros{};
  std::string declarations{};
  std::string definitions{};
  std::string test_vector{};
};

/// The centres and the unknown images, each followed by its product with the precision matrix.
std::vector<float> weighted_points(const nn::Classifier& classifier) {
  const Index units = classifier.network.shape.hidden;
  std::vector<float> points;
  for (const auto* rows : {&classifier.centres, &classifier.unknown_exemplars}) {
    const auto weighted = times_precision(classifier, *rows);
    for (Index at = 0; at < std::ssize(weighted); at += units) {
      points.insert(points.end(), rows->begin() + at, rows->begin() + at + units);
      points.insert(points.end(), weighted.begin() + at, weighted.begin() + at + units);
    }
  }
  return points;
}

}  // namespace

Kit to_kit(const nn::LstmModel& model) {
  const auto& shape = model.shape;
  const nn::EventRule rule;
  ModelText text{"FALLS"};
  text.macros = macro("FALLS_WINDOW", shape.window) + macro("FALLS_WORK_FLOATS", mcu::tuned_work_floats(shape)) +
                macro("FALLS_NETWORK", fmt::format("{{{}, {}, FALLS_WINDOW, falls_weights, {:d}, 1}}", shape.units,
                                                   shape.layers, model.frame == nn::Frame::wearer)) +
                "\n/* The event rule, with the defaults of `tessera falls`. */\n" +
                setting("FALLS_STRIDE", rule.stride, "--stride") +
                setting("FALLS_THRESHOLD", c_float(static_cast<float>(rule.threshold)), "--threshold") +
                setting("FALLS_MAX_COSINE", c_float(rule.max_cosine()), "the cosine of --posture-change") +
                setting("FALLS_MAX_MOVEMENT", c_float(rule.max_movement({})), "the square of --stillness") +
                setting("FALLS_MIN_IMPACT", c_float(rule.min_impact()), "--impact") +
                "\n/* The weights stay in flash, unless FALLS_WEIGHTS_IN_RAM is defined, which is faster. */\n"
                "#ifdef FALLS_WEIGHTS_IN_RAM\n#define FALLS_CONST\n#else\n#define FALLS_CONST const\n#endif\n";
  text.add_array("falls_weights", mcu::tuned_weights(model), "as falls.c reads them", "FALLS_CONST float");

  const nn::FallsTestVector test(model);
  text.test_vector = macro("TEST_SAMPLES", test.recording.samples()) +
                     macro("TEST_WINDOWS", test.findings.windows.size()) +
                     macro("TEST_ALARMS", test.findings.events.size()) +
                     c_array("static const float test_samples", test.recording.signal) +
                     c_array("static const float test_probabilities", test.findings.probabilities);
  return text.with({{"detector.h", kit_detector_h()},
                    {"detector.c", kit_detector_c()},
                    {"falls.h", firmware_falls_h()},
                    {"falls.c", firmware_tuned_c()},
                    {"posture.h", firmware_posture_h()},
                    {"main.c", kit_falls_main()}});
}

Kit to_kit(nn::Classifier classifier) {
  auto& network = classifier.network;
  const auto& shape = network.shape;
  const bool has_centres = !classifier.centres.empty();
  const auto points = has_centres ? weighted_points(classifier) : classifier.exemplars;
  ModelText text{"CLASSIFY"};
  text.macros = macro("CLASSIFY_CLASSES", shape.classes) + macro("CLASSIFY_SIDE", shape.side) +
                macro("CLASSIFY_DEPTH", shape.depth) + macro("CLASSIFY_CHANNELS", nn::channels) +
                macro("CLASSIFY_HIDDEN", shape.hidden) + macro("CLASSIFY_LEVEL_CENTRE", nn::level_centre) +
                macro("CLASSIFY_LEVEL_SPREAD", nn::level_spread) + macro("CLASSIFY_LAG", nn::texture_lag(shape)) +
                macro("CLASSIFY_HAS_CENTRES", has_centres ? 1 : 0) +
                macro("CLASSIFY_POINTS", std::ssize(points) / shape.hidden / (has_centres ? 2 : 1));
  text.declarations = "extern const char* const classify_class_names[CLASSIFY_CLASSES];\n";
  text.definitions = "\nconst char* const classify_class_names[CLASSIFY_CLASSES] = {\n";
  for (const auto& name : classifier.classes) text.definitions += fmt::format("  {},\n", c_string(name));
  text.definitions += "};\n";

  std::vector<float> limits;
  for (Index label = 0; label < shape.classes; ++label) {
    // A model of release 0.1 finds nothing featureless.
    const auto texture =
        has_centres ? classifier.texture_limits[label] : nn::Texture{0, std::numeric_limits<float>::lowest()};
    limits.insert(limits.end(),
                  {classifier.thresholds[label][nn::Measure::nearness], texture.detail, texture.correlation});
  }
  text.add_array("classify_limits", limits, "each class's minimum known_score, detail and correlation");
  text.add_array("classify_points", points, "what distances are taken to");
  if (has_centres) text.add_array("classify_precision", classifier.precision, "(unit, unit)");
  // A convolution's 32 channels fill whole cache lines, so its packed weights have no padding.
  const auto layers = network.layers();
  const std::vector convolutions(layers.begin(), layers.begin() + 3);
  auto weights = nn::Packing(convolutions).pack(convolutions);
  std::ranges::copy(nn::in_one_array({&network.hidden, &network.output}), std::back_inserter(weights));
  text.add_array("classify_weights", weights,
                 "each layer's, then its biases: (input, channel) of a convolution, else (output, input)");

  const nn::ClassifyTestVector test(classifier);
  const auto& prediction = test.prediction;
  text.test_vector =
      macro("TEST_LABEL", prediction.is_known(nn::Score::distance, classifier.thresholds) ? prediction.best : -1);
  if (!prediction.is_featureless)
    text.test_vector += macro("TEST_KNOWN_SCORE", "(" + c_float(prediction.known_score(nn::Score::distance)) + ")");
  text.test_vector += c_array("static const float test_probabilities", prediction.probabilities) +
                      "static const uint8_t test_pixels[] = {";
  for (std::size_t i = 0; i < test.pixels.size(); ++i)
    text.test_vector += fmt::format("{}{},", i % 24 == 0 ? "\n  " : " ", test.pixels[i]);
  text.test_vector += "\n};\n";
  return text.with(
      {{"classify.h", kit_classify_h()}, {"classify.c", kit_classify_c()}, {"main.c", kit_classify_main()}});
}

}  // namespace tessera::io
