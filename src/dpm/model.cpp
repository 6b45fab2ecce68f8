#include "dpm/model.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "base/error.hpp"

namespace tessera::dpm {
namespace {

void check_range(const char* what, Index value, Index min, Index max) {
  if (value < min || value > max) throw InputError(fmt::format("{} is {}, not {} to {}", what, value, min, max));
}

void check_numbers(const char* what, std::span<const float> values) {
  // Sums of such numbers stay finite in single precision.
  if (std::ranges::all_of(values, [](float value) { return std::abs(value) < 1e20F; })) return;
  throw InputError(fmt::format("{} holds a number that is huge or not finite", what));
}

void check_rule(const Model& model, const Rule& rule) {
  constexpr int max_offset = 1024;
  check_range("the number of a rule's symbols", std::ssize(rule.terms), 1, max_placements);
  check_numbers("a rule's constant", rule.constant);
  for (const int cells : {rule.shift.rows, rule.shift.columns}) {
    check_range("a window's shift", cells, -max_offset, max_offset);
  }
  for (const auto& [symbol, anchor, deformation] : rule.terms) {
    check_range("a symbol's number", symbol + 1, 1, std::ssize(model.symbols));
    for (const int cells : {anchor.x, anchor.y}) check_range("an anchor", cells, -max_offset, max_offset);
    check_range("an anchor's octave", anchor.octaves, 0, 4);
    const auto [x, y] = deformation.value_or(Deformation{});
    check_numbers("a deformation", std::array{x.quadratic, x.linear, y.quadratic, y.linear});
  }
}

struct Derivation {
  int placements = 0;
  int depth = 0;
};

Derivation largest_derivation(const Model& model, int symbol, int above, std::vector<Derivation>& known) {
  if (model.symbols[symbol].filter) return {.placements = 1};
  if (above + std::max(known[symbol].depth, 1) > max_depth) {
    throw InputError(fmt::format("its rules form a cycle, or nest more than {} deep", max_depth));
  }
  if (known[symbol].depth > 0) return known[symbol];
  if (model.symbols[symbol].rules.empty()) throw InputError(fmt::format("symbol {} has no rule", symbol + 1));
  Derivation largest;
  for (const auto& rule : model.symbols[symbol].rules) {
    int placements = 0;
    for (const auto& term : rule.terms) {
      const auto below = largest_derivation(model, term.symbol, above + 1, known);
      placements += below.placements;
      largest.depth = std::max(largest.depth, below.depth + 1);
    }
    check_range("the number of filters in a detection", placements, 1, max_placements);
    largest.placements = std::max(largest.placements, placements);
  }
  return known[symbol] = largest;
}

bool is_origin(const Anchor& anchor) { return anchor.x == 0 && anchor.y == 0 && anchor.octaves == 0; }

bool only_deforms(const Symbol& symbol) {
  if (symbol.rules.size() != 1) return false;
  const auto& rule = symbol.rules.front();
  return rule.terms.size() == 1 && is_origin(rule.terms.front().anchor) && rule.terms.front().deformation &&
         std::ranges::count(rule.constant, rule.constant.front()) == std::ssize(rule.constant);
}

/// Whether any move would take a score far below `min_score`.
bool is_rigid(const Deformation& deformation) {
  return std::ranges::all_of(std::array{deformation.x, deformation.y}, [](const Spring& spring) {
    return spring.quadratic - std::abs(spring.linear) >= -5 * min_score;
  });
}

}  // namespace

int Model::add_filter(Filter filter) {
  symbols.push_back({.filter = static_cast<int>(filters.size())});
  filters.push_back(std::move(filter));
  return static_cast<int>(symbols.size()) - 1;
}

void check(const Model& model) {
  check_range("the cell side", model.cell_side_px, 2, 64);
  if (const int parts = model.extra_octave ? 4 : 2; model.cell_side_px % parts != 0) {
    throw InputError(fmt::format("the cell side, {}, is no multiple of {}", model.cell_side_px, parts));
  }
  check_range("the number of levels in an octave", model.interval, 1, 64);
  for (const int cells : {model.padding.rows, model.padding.columns}) check_range("the largest window", cells, 0, 256);
  if (std::isnan(model.threshold) || std::isnan(model.working_threshold.value_or(0)))
    throw InputError("the threshold is not a number");
  for (const auto& [size, weights] : model.filters) {
    for (const int cells : {size.rows, size.columns}) check_range("a filter's side", cells, 1, max_filter_side);
    if (std::ssize(weights) != Index{size.cells()} * cell_features) {
      throw InputError(
          fmt::format("a filter of {} x {} cells has {} weights", size.rows, size.columns, weights.size()));
    }
    check_numbers("a filter", weights);
  }
  for (const auto& symbol : model.symbols) {
    if (symbol.filter) check_range("a filter's number", *symbol.filter + 1, 1, std::ssize(model.filters));
    for (const auto& rule : symbol.rules) check_rule(model, rule);
  }
  check_range("the start symbol", model.start + 1, 1, std::ssize(model.symbols));
  if (model.symbols[model.start].filter) throw InputError("the start symbol is a filter");
  count_placements(model);
  for (const auto& component : model.components()) {
    for (const int cells : {component.window.rows, component.window.columns}) check_range("a window", cells, 1, 256);
  }
  if (model.box_regressions.empty()) return;
  const auto components = std::ssize(model.components());
  check_range("the number of box regressions", std::ssize(model.box_regressions), components, components);
  for (Index component = 0; component < components; ++component) {
    const Index needed = 2 * std::ssize(model.components()[component].terms) + 1;
    for (const auto& weights : model.box_regressions[component]) {
      check_range("the length of a box regression", std::ssize(weights), needed, needed);
      check_numbers("a box regression", std::vector<float>(weights.begin(), weights.end()));
    }
  }
}

void inline_deformations(Model& model) {
  const auto original = model.symbols;
  for (auto& symbol : model.symbols) {
    for (auto& rule : symbol.rules) {
      for (auto& term : rule.terms) {
        if (!term.deformation && only_deforms(original[term.symbol])) {
          const auto& inner = original[term.symbol].rules.front();
          for (float& constant : rule.constant) constant += inner.constant.front();
          term = {inner.terms.front().symbol, term.anchor, inner.terms.front().deformation};
        }
        if (term.deformation && is_rigid(*term.deformation)) term.deformation.reset();
      }
    }
  }
}

int count_placements(const Model& model) {
  std::vector<Derivation> known(model.symbols.size());
  return largest_derivation(model, model.start, 0, known).placements;
}

bool is_mixture_of_stars(const Model& model) {
  return std::ranges::all_of(model.components(), [&](const Rule& rule) {
    const auto& root = rule.terms.front();
    return std::ranges::all_of(rule.terms,
                               [&](const Term& term) { return model.symbols[term.symbol].filter.has_value(); }) &&
           is_origin(root.anchor) && !root.deformation &&
           model.filters[*model.symbols[root.symbol].filter].size == rule.window;
  });
}

std::string fingerprint(const Model& model) {
  std::vector<float> numbers;
  const auto add = [&](auto... values) { (numbers.push_back(static_cast<float>(values)), ...); };
  add(model.cell_side_px, model.interval, model.extra_octave, model.start);
  for (const auto& [size, weights] : model.filters) {
    add(size.rows, size.columns);
    numbers.insert(numbers.end(), weights.begin(), weights.end());
  }
  for (const auto& symbol : model.symbols) {
    add(symbol.filter.value_or(-1));
    for (const auto& rule : symbol.rules) {
      add(rule.constant[0], rule.constant[1], rule.constant[2]);
      for (const auto& [below, anchor, deformation] : rule.terms) {
        const auto [x, y] = deformation.value_or(Deformation{});
        add(below, anchor.x, anchor.y, anchor.octaves, x.quadratic, x.linear, y.quadratic, y.linear);
      }
    }
  }
  return fmt::format("{:016x}", XXH3_64bits(numbers.data(), numbers.size() * sizeof(float)));
}

Filter mirrored(const Filter& filter) {
  constexpr std::array<int, cell_features> opposite = {9,  8,  7,  6,  5,  4,  3,  2,  1,  0,  17, 16, 15, 14, 13, 12,
                                                       11, 10, 18, 26, 25, 24, 23, 22, 21, 20, 19, 29, 30, 27, 28, 31};
  auto image = filter;
  const int columns = filter.size.columns;
  for (int cell = 0; cell < filter.size.cells(); ++cell) {
    const int source = cell + columns - 1 - 2 * (cell % columns);
    for (int k = 0; k < cell_features; ++k) {
      image.weights[cell * cell_features + k] = filter.weights[source * cell_features + opposite[k]];
    }
  }
  return image;
}

}  // namespace tessera::dpm
