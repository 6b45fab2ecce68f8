#include "io/models/prefilter_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "io/result/stored_result.hpp"

namespace tessera::io {
namespace {

constexpr Index slots = std::tuple_size_v<dpm::ScalePrior>;

/// The components of all classes, in order.
struct Roots {
  std::vector<Index> owners;
  std::vector<Index> sizes;  ///< (root; rows, columns)
  std::vector<float> constants;
  std::vector<float> weights;
};

Roots read_roots(const StoredResult& file) {
  Roots roots;
  roots.owners = file.indices("prefilter/class", {any_extent});
  roots.sizes = file.indices("prefilter/size", {std::ssize(roots.owners), 2});
  roots.constants = file.floats("prefilter/constant", {std::ssize(roots.owners), slots});
  if (!std::ranges::all_of(roots.sizes, [](Index cells) { return cells >= 1 && cells <= dpm::max_filter_side; })) {
    file.refuse_as_damaged("/prefilter/size holds an impossible size");
  }
  Index cells = 0;
  for (std::size_t i = 0; i < roots.sizes.size(); i += 2) cells += roots.sizes[i] * roots.sizes[i + 1];
  roots.weights = file.floats("prefilter/weights", {cells, dpm::cell_features});
  const auto is_finite = [](float value) { return std::isfinite(value); };
  if (!std::ranges::all_of(roots.weights, is_finite) || !std::ranges::all_of(roots.constants, is_finite)) {
    file.refuse_as_damaged("a weight is not finite");
  }
  return roots;
}

std::vector<dpm::Prefilter::Component> components_of(const Roots& roots, Index owner) {
  std::vector<dpm::Prefilter::Component> components;
  auto weights = roots.weights.begin();
  for (std::size_t i = 0; i < roots.owners.size(); ++i) {
    const dpm::Extent size{static_cast<int>(roots.sizes[2 * i]), static_cast<int>(roots.sizes[2 * i + 1])};
    const auto first = std::exchange(weights, weights + Index{size.cells()} * dpm::cell_features);
    if (roots.owners[i] != owner) continue;
    components.push_back({{size, {first, weights}}});
    std::copy_n(&roots.constants[i * slots], slots, components.back().constant.begin());
  }
  return components;
}

}  // namespace

Schema prefilter_schema() {
  return {dimension("root", "component, over all classes"),
          dimension("axis", "side of a filter"),
          dimension("octave", "octave of the pyramid"),
          dimension("cell", "cell, by root, then row, then column"),
          dimension("feature", "HOG feature"),
          {"prefilter/model", {"classes"}, "fingerprint of the model that the pre-filter is for", ""},
          {"prefilter/threshold", {"classes"}, "a hypothesis goes on if its pre-filter score is greater"},
          {.name = "prefilter/class",
           .dimensions = {"root"},
           .long_name = "index into /classes",
           .units = "",
           .indexes = "classes"},
          {"prefilter/size", {"root", "axis"}, "size of the filter", "cell"},
          {"prefilter/constant", {"root", "octave"}, "added to the filter's response"},
          {"prefilter/weights", {"cell", "feature"}, "weights of the filters"}};
}

void add_prefilters(engine::Result& result, std::span<const dpm::Target> targets) {
  Roots roots;
  std::vector<std::string> fingerprints;
  std::vector<float> thresholds;
  for (const auto& target : targets) {
    for (const auto& [filter, constant] : target.prefilter.value().components) {
      roots.owners.push_back(std::ssize(thresholds));
      roots.sizes.insert(roots.sizes.end(), {filter.size.rows, filter.size.columns});
      roots.constants.insert(roots.constants.end(), constant.begin(), constant.end());
      roots.weights.insert(roots.weights.end(), filter.weights.begin(), filter.weights.end());
    }
    fingerprints.push_back(dpm::fingerprint(target.model));
    thresholds.push_back(target.prefilter->threshold);
  }
  result.add_counting_dimension("root", std::ssize(roots.owners));
  result.add("axis", std::vector<std::string>{"rows", "columns"});
  result.add("octave", std::vector<std::string>{"first", "second", "later"});
  result.add_counting_dimension("cell", std::ssize(roots.weights) / dpm::cell_features);
  result.add_counting_dimension("feature", dpm::cell_features);
  result.add("prefilter/model", fingerprints);
  result.add("prefilter/threshold", thresholds);
  result.add("prefilter/class", roots.owners);
  result.add("prefilter/size", roots.sizes);
  result.add("prefilter/constant", roots.constants);
  result.add("prefilter/weights", roots.weights);
}

std::vector<std::optional<dpm::Prefilter>> read_prefilters(const Path& path, std::span<const dpm::Model> models) {
  const StoredResult file(path, {"prefilter-train", "tune", "detect-train"}, "a pre-filter");
  const auto classes = file.texts("classes");
  const auto fingerprints = file.texts("prefilter/model", std::ssize(classes));
  const auto thresholds = file.floats("prefilter/threshold", {std::ssize(classes)});
  const auto roots = read_roots(file);
  const bool any_is_mixture = std::ranges::any_of(models, dpm::is_mixture_of_stars);

  std::vector<std::optional<dpm::Prefilter>> prefilters;
  for (const auto& model : models) {
    auto& prefilter = prefilters.emplace_back();
    if (any_is_mixture && !dpm::is_mixture_of_stars(model)) continue;
    const Index index = std::ranges::find(fingerprints, dpm::fingerprint(model)) - fingerprints.begin();
    if (index == std::ssize(classes)) {
      throw InputError(
          fmt::format("{}: was made for another model than this '{}' (it has pre-filters for {}); "
                      "make one with tessera prefilter-train",
                      path.string(), model.name, fmt::join(classes, ", ")));
    }
    prefilter = {components_of(roots, index), thresholds[index]};
    const auto fits = [](const dpm::Prefilter::Component& own, const dpm::Rule& rule) {
      return own.filter.size == rule.window;
    };
    if (std::isnan(prefilter->threshold) || !std::ranges::equal(prefilter->components, model.components(), fits)) {
      file.refuse_as_damaged(fmt::format("the pre-filter of '{}' does not fit its model", model.name));
    }
  }
  return prefilters;
}

}  // namespace tessera::io
