#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "io/cubes/cube_file.hpp"
#include "io/export/stored_table.hpp"
#include "io/faces/model_file.hpp"
#include "io/models/dpm_files.hpp"
#include "io/models/prefilter_file.hpp"
#include "io/networks/model_file.hpp"
#include "tests/fuzz/hdf5_sketch.hpp"
#include "tests/fuzz/targets.hpp"

namespace tessera::fuzz {
namespace {

bool are_finite(const std::vector<float>& values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

void check_layers(const std::vector<nn::Dense*>& layers) {
  for (const auto* layer : layers) {
    require(layer->outputs > 0 && std::ssize(layer->biases) == layer->outputs &&
                std::ssize(layer->weights) == layer->outputs * layer->inputs,
            "a layer has another size than its network");
    require(are_finite(layer->weights) && are_finite(layer->biases), "a weight is not finite");
  }
}

/// A file that belongs to a model holds that model's fingerprint, which no fuzzer could guess.
std::string with_fingerprint(std::string sketch, const std::string& fingerprint) {
  constexpr std::string_view mark = "FINGERPRINT";
  const auto place = sketch.find(mark);
  return place == std::string::npos ? sketch : sketch.replace(place, mark.size(), fingerprint);
}

dpm::Model model_of_one_cell() {
  dpm::Model model;
  const int root = model.add_filter({{1, 1}, std::vector<float>(dpm::cell_features)});
  model.start = static_cast<int>(model.symbols.size());
  model.symbols.push_back({.rules = {{.terms = {{root}}, .window = {1, 1}}}});
  return model;
}

}  // namespace

void hdf5_cube(const std::string& input, const Path& folder) {
  const auto file = io::open_cube({.path = sketched(folder / "cube.h5", input)});
  const auto& cube = file.cube;
  require(cube.wavelengths.empty() || std::ssize(cube.wavelengths) == cube.layout.bands, "wavelengths are amiss");
  require(cube.flagged_bands.empty() || cube.flagged_bands.back() < cube.layout.bands, "a flagged band is not there");
  // HDF5 may truly hold more, as fill values, and those only take time.
  if (cube.layout.line_bytes() > mebibyte) return;
  std::vector<std::byte> line(cube.layout.line_bytes());
  cube.read({cube.layout.lines - 1, 1}, line.data());
  if (!file.lookup || file.lookup->lines * file.lookup->samples > mebibyte) return;
  require(std::ssize(file.lookup->read(true)) == file.lookup->lines * file.lookup->samples, "the lookup is amiss");
}

void lstm_model(const std::string& input, const Path& folder) {
  check_layers(io::read_lstm(sketched(folder / "model.h5", input)).layers());
}

void cnn_model(const std::string& input, const Path& folder) {
  auto classifier = io::read_classifier(sketched(folder / "model.h5", input));
  check_layers(classifier.network.layers());
  require(classifier.thresholds.size() == classifier.classes.size(), "a class has no thresholds");
  require(!classifier.exemplars.empty(), "no image is known");
  require(classifier.held_out.size() == classifier.held_out_classes.size(), "a held-out image has no class");
}

/// A model of landmarks, and one of expressions.
void face_models(const std::string& input, const Path& folder) {
  const auto model = io::read_face_model(sketched(folder / "faces.h5", part_of(input, 0)));
  for (const auto& level : model.levels) {
    require(level.iterations() > 0 && are_finite(level.experts), "a level cannot be fitted");
    require(level.registration.side_px <= faces::max_registered_px, "a registered image is too large");
  }
  const auto sketch = with_fingerprint(std::string(part_of(input, 1)), fingerprint(model));
  const auto expressions = io::read_expression_model(sketched(folder / "expressions.h5", sketch), model);
  require(expressions.weights.size() == expressions.classes.size() * (faces::expression_features + 1),
          "a class has no weights");
}

void prefilter(const std::string& input, const Path& folder) {
  const std::array models{model_of_one_cell()};
  const auto path = sketched(folder / "prefilter.h5", with_fingerprint(input, fingerprint(models[0])));
  const auto components = io::read_prefilters(path, models).front().value().components;
  require(components.size() == 1 && components[0].filter.weights.size() == dpm::cell_features, "a root is amiss");
}

void trained_dpm(const std::string& input, const Path& folder) {
  const auto model = io::read_dpm_model(sketched(folder / "model.h5", input));
  require(dpm::is_mixture_of_stars(model) && model.working_threshold, "a trained model is amiss");
}

/// What `export` and `report` read.
void result_table(const std::string& input, const Path& folder) {
  const io::StoredResult result(sketched(folder / "result.h5", input));
  const auto images = result.texts("images");
  const io::StoredTable table(result, {"detections/image", "detections/box"});
  Index rows = 0;
  table.for_each_row([&](const io::StoredTable::Row& row) {
    require(!row[0].empty() && !row[1].empty(), "a column has no value in a row");
    io::name_at(result, images, row[0][0]);
    return ++rows < 100;
  });
  require(rows == std::min<Index>(100, table.rows()), "rows are lost");
}

}  // namespace tessera::fuzz
