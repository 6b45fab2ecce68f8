#include "dpm/mixture.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tessera::dpm {
namespace {

/// Features that are scaled up are regularised less. Deformations are held back ten times as much, as in release 5.
constexpr float deformation_gain = 0.316F;
constexpr float bias_gain = 3;
constexpr float starting_quadratic_cost = 0.1F;
constexpr float starting_part_norm = 0.1F;

std::int16_t quantised(float feature) { return static_cast<std::int16_t>(std::lrint(feature / learn::feature_unit)); }

template <class Value>
Filter filter_at(const Value* first, Extent size) {
  return {size, {first, first + Index{size.cells()} * cell_features}};
}

int mirrored_anchor(const Mixture::View& view, int x) { return 2 * view.root.columns - view.part.columns - x; }

Rule rule_of(const Mixture& mixture, const Mixture::View& view, bool is_mirrored, Model& model) {
  const float* const first = &mixture.weights[view.first_weight];
  const float* next = first;
  const auto add_filter = [&](Extent size) {
    const auto filter = filter_at(std::exchange(next, next + Index{size.cells()} * cell_features), size);
    return model.add_filter(is_mirrored ? mirrored(filter) : filter);
  };
  Rule rule{.terms = {{add_filter(view.root)}}, .window = view.root};
  const float* rest = first + view.filter_weights();
  for (auto anchor : std::span(view.anchors).first(view.parts)) {
    if (is_mirrored) anchor.x = mirrored_anchor(view, anchor.x);
    const auto cost = [&](int i) { return deformation_gain * rest[i]; };
    rule.terms.push_back(
        {add_filter(view.part), anchor, Deformation{{cost(0), is_mirrored ? -cost(1) : cost(1)}, {cost(2), cost(3)}}});
    rest += 4;
  }
  const double at_centre = std::inner_product(first, first + view.size(), &mixture.centre[view.first_weight], 0.0);
  const auto bias = static_cast<float>(bias_gain * rest[2] - at_centre * learn::feature_unit);
  rule.constant = {bias + rest[0], bias + rest[1], bias + rest[1]};
  return rule;
}

/// The positive weights of a root, interpolated to the parts' resolution.
Filter doubled(const Filter& root) {
  const auto [rows, columns] = root.size;
  Filter fine{{2 * rows, 2 * columns}, std::vector<float>(4 * root.weights.size())};
  for (int cell = 0; cell < fine.size.cells(); ++cell) {
    const int y = cell / fine.size.columns;
    const int x = cell % fine.size.columns;
    const int near_y = clamped(y / 2 + y % 2 * 2 - 1, 0, rows - 1);
    const int near_x = clamped(x / 2 + x % 2 * 2 - 1, 0, columns - 1);
    for (int k = 0; k < truncation_feature; ++k) {
      const auto at = [&](int row, int column) {
        return root.weights[(row * root.size.columns + column) * cell_features + k];
      };
      const float weight = 9 * at(y / 2, x / 2) + 3 * (at(near_y, x / 2) + at(y / 2, near_x)) + at(near_y, near_x);
      fine.weights[cell * cell_features + k] = std::max(0.0F, weight / 16);
    }
  }
  return fine;
}

/// Each part in turn goes where it covers the most energy that the others leave, until the places settle.
void place_parts(const Filter& fine, Mixture::View& view) {
  constexpr int sweeps = 10;
  const int columns = fine.size.columns;
  std::vector<double> energy(fine.size.cells());
  for (std::size_t i = 0; i < fine.weights.size(); ++i) energy[i / cell_features] += fine.weights[i] * fine.weights[i];
  std::vector<int> covers(energy.size());
  const auto for_each_cell = [&](Anchor corner, const auto& visit) {
    for (int i = 0; i < view.part.cells(); ++i)
      visit((corner.y + i / view.part.columns) * columns + corner.x + i % view.part.columns);
  };
  for (int turn = 0; turn < sweeps * view.parts; ++turn) {
    auto& anchor = view.anchors[turn % view.parts];
    if (turn >= view.parts) for_each_cell(anchor, [&](int cell) { --covers[cell]; });
    double best = -1;
    for (int y = 0; y + view.part.rows <= fine.size.rows; ++y) {
      for (int x = 0; x + view.part.columns <= columns; ++x) {
        double gain = 0;
        // Once all is covered, further parts still spread out.
        for_each_cell({x, y}, [&](int cell) { gain += std::ldexp(energy[cell], -6 * covers[cell]); });
        if (gain > std::exchange(best, std::max(best, gain))) anchor = {x, y, 1};
      }
    }
    for_each_cell(anchor, [&](int cell) { ++covers[cell]; });
  }
}

double aspect_of(const learn::Box& box) { return box.height() / box.width(); }

}  // namespace

Model Mixture::model(int interval, bool is_final) const {
  Model model;
  model.interval = interval;
  model.extra_octave = extra_octave;
  model.skipped_octaves = views.front().parts == 0 && !is_final ? 1 : 0;
  Symbol start;
  for (const auto& view : views) {
    model.padding = {std::max(model.padding.rows, view.root.rows), std::max(model.padding.columns, view.root.columns)};
    for (const bool is_mirrored : {false, true}) {
      auto& constant = start.rules.emplace_back(rule_of(*this, view, is_mirrored, model)).constant;
      // Roots never lie in the parts' octave.
      if (model.skipped_octaves == 0)
        constant = {view.parts > 0 ? constant[0] : 10 * min_score, constant[0], constant[1]};
    }
  }
  model.start = static_cast<int>(model.symbols.size());
  model.symbols.push_back(std::move(start));
  return model;
}

learn::SvmEntry Mixture::entry(const Scan& scan, Index candidate, int interval) const {
  const auto& [model, component, root, score, prefilter_score] = scan.candidates[candidate];
  const auto& view = views[component / 2];
  const bool is_mirrored = component % 2 == 1;
  learn::SvmEntry entry{{{}, 0, view.first_weight}, {}};
  auto& features = entry.features;
  features.reserve(view.size());
  for (const auto& window : scan.windows[candidate])
    std::ranges::transform((is_mirrored ? mirrored(window) : window).weights, std::back_inserter(features), quantised);
  const auto placements = scan.placements_of(candidate);
  for (int part = 0; part < view.parts; ++part) {
    const auto& anchor = view.anchors[part];
    const auto& placed = placements[part + 1].position;
    const int dx = is_mirrored ? placed.x - anchored(root.x, mirrored_anchor(view, anchor.x), 1)
                               : anchored(root.x, anchor.x, 1) - placed.x;
    const int dy = anchored(root.y, anchor.y, 1) - placed.y;
    for (const int moved : {dx * dx, dx, dy * dy, dy})
      features.push_back(quantised(-deformation_gain * static_cast<float>(moved)));
  }
  const bool is_first_octave = root.level / interval == (view.parts > 0 ? 1 : 0);
  features.insert(features.end(),
                  {quantised(is_first_octave ? 1 : 0), quantised(is_first_octave ? 0 : 1), quantised(bias_gain)});
  for (Index i = 0; i < view.filter_weights(); ++i)
    features[i] = static_cast<std::int16_t>(features[i] - centre[view.first_weight + i]);
  return entry;
}

std::vector<Index> Mixture::quadratic_costs() const {
  std::vector<Index> indices;
  for (const auto& view : views) {
    for (Index axis = 0; axis < Index{2} * view.parts; ++axis)
      indices.push_back(view.first_weight + view.filter_weights() + 2 * axis);
  }
  return indices;
}

Prefilter Mixture::prefilter() const {
  const auto roots = model(1);
  Prefilter prefilter;
  for (const auto& [terms, constant, window, shift] : roots.components())
    prefilter.components.push_back(
        {roots.filters[*roots.symbols[terms[0].symbol].filter], {constant[0], constant[0], constant[1]}});
  return prefilter;
}

void Mixture::face_one_way(std::span<learn::SvmEntry> positives) const {
  constexpr int sweeps = 10;
  for (const auto& view : views) {
    // Of each positive less its mirror image. A positive is turned if the others' sum points against its own.
    std::vector<float> sum(view.filter_weights());
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      for (auto& [head, features] : positives) {
        if (head.first_weight != view.first_weight) continue;
        const auto turned = mirrored(filter_at(features.data(), view.root)).weights;
        double agreement = 0;
        for (std::size_t i = 0; i < sum.size(); ++i) {
          if (sweep > 0) sum[i] -= features[i] - turned[i];
          agreement += sum[i] * (features[i] - turned[i]);
        }
        for (std::size_t i = 0; i < sum.size(); ++i) {
          sum[i] += (agreement < 0 ? -1.0F : 1.0F) * (features[i] - turned[i]);
          if (agreement < 0) features[i] = static_cast<std::int16_t>(turned[i]);
        }
      }
    }
  }
}

void Mixture::centre_on(std::span<learn::SvmEntry> positives) {
  for (const auto& view : views) {
    std::vector<Index> sums(view.filter_weights());
    Index count = 0;
    for (const auto& [head, features] : positives) {
      if (head.first_weight != view.first_weight) continue;
      std::transform(sums.begin(), sums.end(), features.begin(), sums.begin(), std::plus());
      ++count;
    }
    double shift = 0;
    for (Index i = 0; i < view.filter_weights(); ++i) {
      sums[i] /= std::max<Index>(count, 1);
      centre[view.first_weight + i] = static_cast<std::int16_t>(centre[view.first_weight + i] + sums[i]);
      shift += weights[view.first_weight + i] * static_cast<double>(sums[i]);
    }
    weights[view.first_weight + view.size() - 1] += static_cast<float>(shift * learn::feature_unit / bias_gain);
    for (auto& [head, features] : positives) {
      if (head.first_weight != view.first_weight) continue;
      for (std::size_t i = 0; i < sums.size(); ++i) features[i] = static_cast<std::int16_t>(features[i] - sums[i]);
    }
  }
}

void Mixture::add_parts(std::optional<Index> count, int side) {
  constexpr Index default_parts = 8;
  const auto old_weights = std::exchange(weights, {});
  const auto old_centre = std::exchange(centre, {});
  for (auto& view : views) {
    const auto old = view;
    const auto root = filter_at(&old_weights[old.first_weight], old.root);
    const auto fine = doubled(root);
    view.first_weight = std::ssize(weights);
    view.part = {std::min(side, fine.size.rows), std::min(side, fine.size.columns)};
    view.parts =
        static_cast<int>(count.value_or(std::min(default_parts, divide_up(fine.size.cells(), view.part.cells()))));
    place_parts(fine, view);

    weights.insert(weights.end(), root.weights.begin(), root.weights.end());
    for (const auto& anchor : std::span(view.anchors).first(view.parts)) {
      const Index first = std::ssize(weights);
      for (Index y = anchor.y; y < anchor.y + view.part.rows; ++y) {
        std::copy_n(&fine.weights[(y * fine.size.columns + anchor.x) * cell_features],
                    view.part.columns * cell_features, std::back_inserter(weights));
      }
      const auto part = std::span(weights).subspan(first);
      const float norm = std::sqrt(std::inner_product(part.begin(), part.end(), part.begin(), 1e-12F));
      for (float& weight : part) weight *= starting_part_norm / norm;
    }
    for (int axis = 0; axis < 2 * view.parts; ++axis)
      weights.insert(weights.end(), {starting_quadratic_cost / deformation_gain, 0});
    std::copy_n(&old_weights[old.first_weight + old.filter_weights()], old.size() - old.filter_weights(),
                std::back_inserter(weights));
    std::copy_n(&old_centre[old.first_weight], old.filter_weights(), std::back_inserter(centre));
    centre.resize(weights.size());
  }
}

Mixture design_mixture(std::vector<learn::Box> boxes, int components) {
  // Release 5's bounds on a root's area, of 3,000 and 5,000 pixels.
  constexpr double default_min_cells = 47;
  constexpr double max_cells = 78;
  constexpr int max_root_side = 32;
  constexpr double fine_cell_area = finest_root_cell_px * finest_root_cell_px;
  std::ranges::stable_sort(boxes, {}, aspect_of);
  Mixture mixture;
  Index too_small = 0;
  for (int component = 0; component < components; ++component) {
    const auto group = std::span(boxes.begin() + std::ssize(boxes) * component / components,
                                 boxes.begin() + std::ssize(boxes) * (component + 1) / components);
    const double aspect = aspect_of(group[group.size() / 2]);
    std::ranges::stable_sort(group, {}, &learn::Box::area);
    // Four boxes in five are at least as large as the root, if need be in the extra octave.
    const double area = group[group.size() / 5].area();
    const double cells =
        std::min(area / fine_cell_area, std::clamp(area / (4 * fine_cell_area), default_min_cells, max_cells));
    const auto side = [&](double length, int min) {
      return std::clamp(static_cast<int>(std::lround(length)), min, max_root_side);
    };
    Extent root;
    if (aspect < 1) {
      root.rows = side(std::min(std::sqrt(cells * aspect), max_root_side * aspect), min_root_side);
      root.columns = side(root.rows / aspect, min_root_side);
    } else {
      root.columns = side(std::min(std::sqrt(cells / aspect), max_root_side / aspect), min_root_side);
      root.rows = side(root.columns * aspect, min_root_side);
    }
    too_small += std::ranges::count_if(
        group, [&](const learn::Box& box) { return box.area() < 4 * fine_cell_area * root.cells(); });
    const auto& view =
        mixture.views.emplace_back(Mixture::View{.root = root, .first_weight = std::ssize(mixture.weights)});
    mixture.weights.resize(view.first_weight + view.size());
  }
  mixture.centre.resize(mixture.weights.size());
  // The extra octave makes a search four times as slow, which one box in ten is not worth.
  mixture.extra_octave = too_small * 10 > std::ssize(boxes);
  return mixture;
}

}  // namespace tessera::dpm
