#include "io/faces/model_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "io/result/stored_result.hpp"

namespace tessera::io {
namespace {

using namespace faces;

constexpr Index basis_rows = 1 + mode_count;
constexpr Index max_levels = 8;
constexpr Index max_iterations = 64;

std::vector<float> joined(const Model& model, std::vector<float> Level::*part) {
  std::vector<float> values;
  for (const auto& level : model.levels) values.insert(values.end(), (level.*part).begin(), (level.*part).end());
  return values;
}

std::vector<float> bounded_floats(const StoredResult& file, const std::string& name, const std::vector<Index>& shape) {
  auto values = file.floats(name, shape);
  if (!std::ranges::all_of(values, [](float value) { return std::abs(value) < 1e9F; }))
    file.refuse_as_damaged(fmt::format("/{} holds an impossible number", name));
  return values;
}

ShapeModel read_shape(const StoredResult& file) {
  ShapeModel shape{std::vector<float>(basis_size), file.number_attribute("dimensions") == 3, {}};
  const auto basis = bounded_floats(file, "basis", {basis_rows, 3, point_count});
  for (Index row = 0; row < basis_rows * 3; ++row)
    std::copy_n(&basis[row * point_count], point_count, &shape.basis[row * padded_points]);
  std::ranges::copy(bounded_floats(file, "yaw_weights", {parameter_count}), shape.yaw_weights.values);
  return shape;
}

std::vector<Level> read_levels(const StoredResult& file) {
  const auto sides = file.indices("levels/side", {any_extent});
  const Index count = std::ssize(sides);
  if (count < 1 || count > max_levels) file.refuse_as_damaged(fmt::format("it has {} levels", count));
  const auto sizes = bounded_floats(file, "levels/face_size", {count});
  const auto iterations = file.indices("levels/iterations", {count});
  Index all_iterations = 0;
  for (Index i = 0; i < count; ++i) {
    const bool has_side = sides[i] >= 40 && sides[i] <= max_registered_px && sides[i] % 40 == 0;
    if (!has_side || sizes[i] < 8 || sizes[i] > max_registered_px || iterations[i] < 1 ||
        iterations[i] > max_iterations)
      file.refuse_as_damaged(fmt::format("level {} has impossible sizes", i));
    all_iterations += iterations[i];
  }
  const auto experts = bounded_floats(file, "experts", {count, view_count, point_count, patch_features + 1});
  const auto dictionaries = bounded_floats(file, "dictionary", {count, point_count, window_cells, atom_count});
  const auto regressors = bounded_floats(file, "regressors", {all_iterations, regressor_inputs + 1, parameter_count});

  std::vector<Level> levels;
  auto regressor = regressors.begin();
  for (Index i = 0; i < count; ++i) {
    const auto share = [&](const std::vector<float>& all) {
      return std::vector(all.begin() + i * std::ssize(all) / count, all.begin() + (i + 1) * std::ssize(all) / count);
    };
    const auto first = std::exchange(regressor, regressor + iterations[i] * regressor_size);
    levels.push_back({{static_cast<int>(sides[i]), sizes[i]}, share(experts), share(dictionaries), {first, regressor}});
  }
  return levels;
}

}  // namespace

std::vector<std::string> shape_parameter_names() {
  std::vector<std::string> names{"log_size", "pitch", "yaw", "roll", "x", "y"};
  for (int mode = 0; mode < mode_count; ++mode) names.push_back(fmt::format("mode_{}", mode));
  return names;
}

Schema face_model_schema() {
  return {dimension("parameter", "parameter of a shape"),
          dimension("view", "side of the image that the face is turned to"),
          dimension("axis", "axis"),
          dimension("point", "landmark"),
          dimension("level", "registration, from coarse to fine"),
          dimension("term", "the mean, then each mode"),
          dimension("patch_weight", "HOG feature of a patch, then 1"),
          dimension("window_cell", "cell of a response window"),
          dimension("atom", "principal component"),
          dimension("iteration", "iteration, over all levels"),
          dimension("input", "each point's atoms, then the shape, then 1"),
          dimension("evidence", "sign of a good fit, then 1"),
          dimension("window_weight", "DPM feature of a window, then 1"),
          {"basis", {"term", "axis", "point"}, "shape model, in faces"},
          {"yaw_weights", {"parameter"}, "their product with a shape chooses its view"},
          {"levels/side", {"level"}, "side of the registered image", "pixel"},
          {"levels/face_size", {"level"}, "size of the face in it", "pixel"},
          {"levels/iterations", {"level"}, "regressors of the level"},
          {"experts", {"level", "view", "point", "patch_weight"}, "patch experts, which give log odds"},
          {"dictionary", {"level", "point", "window_cell", "atom"}, "dictionary of response windows"},
          {"regressors", {"iteration", "input", "parameter"}, "updates of the shape"},
          {"check", {"evidence"}, "log odds of a good fit"},
          {"detector", {"view", "window_weight"}, "root filters"}};
}

void add_face_model(engine::Result& file, const Model& model) {
  std::vector<float> basis;
  for (auto row = model.shape.basis.begin(); row != model.shape.basis.end(); row += padded_points)
    basis.insert(basis.end(), row, row + point_count);
  std::vector<Index> sides;
  std::vector<float> sizes;
  std::vector<Index> iterations;
  for (const auto& level : model.levels) {
    sides.push_back(level.registration.side_px);
    sizes.push_back(level.registration.face_px);
    iterations.push_back(level.iterations());
  }
  const auto regressors = joined(model, &Level::regressors);

  file.set_attribute("dimensions", Index{model.shape.has_depth ? 3 : 2});
  file.add("parameter", shape_parameter_names());
  file.add("view", std::vector<std::string>{"left", "frontal", "right"});
  file.add("axis", std::vector<std::string>{"x", "y", "z"});
  const std::pair<const char*, Index> counted[] = {{"point", point_count},
                                                   {"level", std::ssize(sides)},
                                                   {"term", basis_rows},
                                                   {"patch_weight", patch_features + 1},
                                                   {"window_cell", window_cells},
                                                   {"atom", atom_count},
                                                   {"iteration", std::ssize(regressors) / regressor_size},
                                                   {"input", regressor_inputs + 1},
                                                   {"evidence", evidence_count + 1},
                                                   {"window_weight", root_size}};
  for (const auto& [name, size] : counted) file.add_counting_dimension(name, size);
  file.add("basis", basis);
  file.add("yaw_weights", model.shape.yaw_weights.values);
  file.add("levels/side", sides);
  file.add("levels/face_size", sizes);
  file.add("levels/iterations", iterations);
  file.add("experts", joined(model, &Level::experts));
  file.add("dictionary", joined(model, &Level::dictionary));
  file.add("regressors", regressors);
  file.add("check", model.check);
  file.add("detector", roots_of(model.detector));
}

Model read_face_model(const Path& path) {
  const StoredResult file(path, {"landmarks-train"}, "a landmark model");
  return {read_shape(file), read_levels(file), bounded_floats(file, "check", {evidence_count + 1}),
          make_detector(bounded_floats(file, "detector", {view_count, root_size}))};
}

Schema expression_model_schema() {
  return {dimension("classes", "expression"),
          dimension("feature", "modes, then HOG patches, then 1"),
          {"weights", {"classes", "feature"}, "their softmax gives the probabilities"}};
}

void add_expression_model(engine::Result& file, const ExpressionModel& expressions, const Model& model) {
  file.set_attribute("landmark_model", fingerprint(model));
  file.add("classes", expressions.classes);
  file.add_counting_dimension("feature", expression_features + 1);
  file.add("weights", expressions.weights);
}

ExpressionModel read_expression_model(const Path& path, const Model& model) {
  const StoredResult file(path, {"expression-train"}, "an expression model");
  if (file.text_attribute("landmark_model") != fingerprint(model)) {
    throw InputError(fmt::format(
        "{}: was trained with another landmark model; run tessera expression-train with this one", path.string()));
  }
  auto classes = file.texts("classes");
  if (classes.size() < 2) file.refuse_as_damaged("it has fewer than 2 classes");
  auto weights = bounded_floats(file, "weights", {std::ssize(classes), expression_features + 1});
  return {std::move(classes), std::move(weights)};
}

}  // namespace tessera::io
