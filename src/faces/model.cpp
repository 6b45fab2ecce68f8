#include "faces/model.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <span>

namespace tessera::faces {

Points ShapeModel::points(const Shape& shape) const {
  const Projection project(shape);
  Points points;
  for (int i = 0; i < point_count; ++i) points[i] = project(deformed_vertex(basis.data(), shape, i));
  return points;
}

std::string fingerprint(const Model& model) {
  XXH64_hash_t hash = 0;
  const auto add = [&](std::span<const float> values) {
    hash = XXH3_64bits_withSeed(values.data(), values.size_bytes(), hash);
  };
  add(model.shape.basis);
  for (const auto& level : model.levels) add(level.regressors);
  return fmt::format("{:016x}", hash);
}

dpm::Model make_detector(const std::vector<float>& roots) {
  constexpr dpm::Extent window{detector_cells, detector_cells};
  dpm::Model model;
  model.name = model.object_class = "face";
  model.interval = 5;
  model.padding = {2, 2};
  model.symbols.emplace_back();
  for (auto root = roots.begin(); root != roots.end(); root += root_size) {
    const float constant = root[root_size - 1];
    const int symbol = model.add_filter({window, {root, root + root_size - 1}});
    model.symbols[model.start].rules.push_back({{{symbol}}, {constant, constant, constant}, window});
  }
  return model;
}

std::vector<float> roots_of(const dpm::Model& detector) {
  std::vector<float> roots;
  for (auto rule = detector.components().begin(); const auto& filter : detector.filters) {
    roots.insert(roots.end(), filter.weights.begin(), filter.weights.end());
    roots.push_back(rule++->constant.front());
  }
  return roots;
}

}  // namespace tessera::faces
