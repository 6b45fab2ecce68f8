#include "io/models/trained_dpm.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/models/dpm_files.hpp"
#include "io/result/stored_result.hpp"

namespace tessera::io {

Schema trained_dpm_schema() {
  return {
      dimension("filter", "filter: each component's root, then its parts"),
      dimension("filter_cell", "cell, by filter, then row, then column"),
      dimension("cost", "term of the cost of a part's displacement, which is its anchor less its place"),
      {"model/cell_side", {"classes"}, "side of a cell", "pixel"},
      {"model/interval", {"classes"}, "levels in an octave"},
      {"model/extra_octave",
       {"classes"},
       "1 if the pyramid starts with cells of a quarter of that side, and 0 if of half"},
      {"model/threshold", {"classes"}, "threshold for curves of precision against recall"},
      {"model/working_threshold", {"classes"}, "threshold that gave the best F1 on the held-out images"},
      {"model/constant", {"root", "octave"}, "added to the score of the component"},
      {"model/component", {"filter"}, "index into /root", ""},
      {"model/size", {"filter", "axis"}, "size of the filter", "cell"},
      {"model/anchor", {"filter", "axis"}, "place of a part from its root's corner, an octave below the root", "cell"},
      {"model/deformation", {"filter", "cost"}, "weight of the term; 0 for a root"},
      {"model/weights", {"filter_cell", "feature"}, "weights of the filters"}};
}

void add_trained_dpm(engine::Result& result, const dpm::Model& model) {
  std::vector<Index> components;
  std::vector<Index> sizes;
  std::vector<Index> anchors;
  std::vector<float> constants;
  std::vector<float> deformations;
  std::vector<float> weights;
  for (Index component = 0; const auto& rule : model.components()) {
    constants.insert(constants.end(), rule.constant.begin(), rule.constant.end());
    for (const auto& [symbol, anchor, deformation] : rule.terms) {
      const auto& filter = model.filters[model.symbols[symbol].filter.value()];
      const auto [x, y] = deformation.value_or(dpm::Deformation{});
      components.push_back(component);
      sizes.insert(sizes.end(), {filter.size.rows, filter.size.columns});
      anchors.insert(anchors.end(), {anchor.y, anchor.x});
      deformations.insert(deformations.end(), {x.quadratic, x.linear, y.quadratic, y.linear});
      weights.insert(weights.end(), filter.weights.begin(), filter.weights.end());
    }
    ++component;
  }
  result.add_counting_dimension("filter", std::ssize(components));
  result.add_counting_dimension("filter_cell", std::ssize(weights) / dpm::cell_features);
  result.add("cost", std::vector<std::string>{"dx^2", "dx", "dy^2", "dy"});
  result.add("model/cell_side", std::vector{Index{model.cell_side_px}});
  result.add("model/interval", std::vector{Index{model.interval}});
  result.add("model/extra_octave", std::vector{Index{model.extra_octave ? 1 : 0}});
  result.add("model/threshold", std::vector{model.threshold});
  result.add("model/working_threshold", std::vector{model.working_threshold.value()});
  result.add("model/constant", constants);
  result.add("model/component", components);
  result.add("model/size", sizes);
  result.add("model/anchor", anchors);
  result.add("model/deformation", deformations);
  result.add("model/weights", weights);
}

dpm::Model detail::read_trained_model(const Path& path) {
  const StoredResult file(path, {"detect-train"}, "a DPM model");
  const auto small_numbers = [&](const std::string& name, const std::vector<Index>& shape) {
    const auto numbers = file.indices("model/" + name, shape);
    if (std::ranges::any_of(numbers, [](Index number) { return number < 0 || number > 1024; }))
      file.refuse_as_damaged(fmt::format("/model/{} holds an impossible number", name));
    return std::vector<int>(numbers.begin(), numbers.end());
  };
  dpm::Model model;
  model.object_class = file.texts("classes", 1).front();
  model.cell_side_px = small_numbers("cell_side", {1}).front();
  model.interval = small_numbers("interval", {1}).front();
  model.extra_octave = small_numbers("extra_octave", {1}).front() != 0;
  model.threshold = file.doubles("model/threshold", {1}).front();
  model.working_threshold = file.doubles("model/working_threshold", {1}).front();
  const auto components = small_numbers("component", {any_extent});
  const Index filters = std::ssize(components);
  const auto sizes = small_numbers("size", {filters, 2});
  const auto anchors = small_numbers("anchor", {filters, 2});
  const auto costs = file.floats("model/deformation", {filters, 4});
  const auto constants = file.floats("model/constant", {filters == 0 ? 0 : components.back() + 1, 3});
  Index cells = 0;
  for (Index i = 0; i < filters; ++i) cells += Index{sizes[2 * i]} * sizes[2 * i + 1];
  const auto weights = file.floats("model/weights", {cells, dpm::cell_features});

  dpm::Symbol start;
  auto next = weights.begin();
  for (Index i = 0; i < filters; ++i) {
    const dpm::Extent size{sizes[2 * i], sizes[2 * i + 1]};
    const auto first = std::exchange(next, next + Index{size.cells()} * dpm::cell_features);
    const int symbol = model.add_filter({size, {first, next}});
    if (const Index known = std::ssize(start.rules); components[i] == known && known <= components.back()) {
      start.rules.push_back(
          {{{symbol}}, {constants[3 * known], constants[3 * known + 1], constants[3 * known + 2]}, size});
      model.padding = {std::max(model.padding.rows, size.rows), std::max(model.padding.columns, size.columns)};
    } else if (components[i] == known - 1) {
      const float* cost = &costs[4 * i];
      start.rules.back().terms.push_back(
          {symbol, {anchors[2 * i + 1], anchors[2 * i], 1}, dpm::Deformation{{cost[0], cost[1]}, {cost[2], cost[3]}}});
    } else {
      file.refuse_as_damaged("/model/component is out of order");
    }
  }
  model.start = static_cast<int>(model.symbols.size());
  model.symbols.push_back(std::move(start));
  return model;
}

}  // namespace tessera::io
