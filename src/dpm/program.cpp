#include "dpm/program.hpp"

#include <algorithm>
#include <climits>
#include <tuple>

#include "dpm/kernels/features.hpp"

namespace tessera::dpm {
namespace {

/// Where a symbol is needed. Roots never need the first octave, nor parts the last.
struct Use {
  int depth = -1;  ///< of the rules below it; -1 if it is not used
  int possible_from = 0;
  int min_octave = INT_MAX;
  int octaves_above = INT_MAX;
  Plane plane;
  int first_rule = 0;
};

class Uses {
 public:
  explicit Uses(const Model& model) : model_(model), uses_(model.symbols.size()) {
    visit(model.start);
    uses_[model.start].min_octave = uses_[model.start].possible_from;
    uses_[model.start].octaves_above = 0;
    for (auto symbol = order_.rbegin(); symbol != order_.rend(); ++symbol) pass_down(*symbol);
  }

  Use& operator[](int symbol) { return uses_[symbol]; }
  /// Each after those that it reads.
  [[nodiscard]] const std::vector<int>& order() const { return order_; }

  [[nodiscard]] int possible_from(const Rule& rule) const {
    int octave = 0;
    for (const auto& term : rule.terms)
      octave = std::max(octave, uses_[term.symbol].possible_from + term.anchor.octaves);
    return octave;
  }

 private:
  void visit(int symbol) {
    auto& use = uses_[symbol];
    if (use.depth >= 0) return;
    use.depth = 0;
    use.possible_from = model_.symbols[symbol].filter ? first_octave(model_) : INT_MAX;
    for (const auto& rule : model_.symbols[symbol].rules) {
      for (const auto& term : rule.terms) {
        visit(term.symbol);
        use.depth = std::max(use.depth, uses_[term.symbol].depth + 1);
      }
      use.possible_from = std::min(use.possible_from, possible_from(rule));
    }
    order_.push_back(symbol);
  }

  void pass_down(int symbol) {
    const auto& own = uses_[symbol];
    for (const auto& rule : model_.symbols[symbol].rules) {
      const int lowest = std::max(own.min_octave, possible_from(rule));
      for (const auto& term : rule.terms) {
        auto& below = uses_[term.symbol];
        below.min_octave = std::min(below.min_octave, lowest - term.anchor.octaves);
        below.octaves_above = std::min(below.octaves_above, own.octaves_above + term.anchor.octaves);
      }
    }
  }

  const Model& model_;
  std::vector<Use> uses_;
  std::vector<int> order_;
};

struct Member {
  const Filter* filter;
  int model;
  int min_octave;
  int octaves_above;
  Plane* plane;

  /// A model has many parts, which are pruned together, but too few roots to fill a bank.
  [[nodiscard]] auto kind() const { return std::tuple(octaves_above, min_octave, octaves_above > 0 ? model : -1); }
};

void add_bank(Program& program, std::span<const Member> members) {
  const auto& first = members.front();
  Bank bank{{}, 0, first.min_octave, first.octaves_above, first.model, std::ssize(program.weights)};
  for (const auto& member : members) {
    bank.size = {std::max(bank.size.rows, member.filter->size.rows),
                 std::max(bank.size.columns, member.filter->size.columns)};
    if (member.model != bank.model) bank.model = -1;
  }
  for (const auto& member : members) {
    const auto& [size, weights] = *member.filter;
    *member.plane = {static_cast<int>(program.banks.size()), bank.planes++};
    const Index start = std::ssize(program.weights);
    program.weights.resize(start + Index{bank.size.cells()} * cell_features);
    for (Index row = 0; row < size.rows; ++row) {
      std::copy_n(&weights[row * size.columns * cell_features], size.columns * cell_features,
                  &program.weights[start + row * bank.size.columns * cell_features]);
    }
    for (const float weight : weights) bank.largest_weight = std::max(bank.largest_weight, std::abs(weight));
  }
  if (!program.banks.empty()) bank.first_cell = program.banks.back().first_cell + program.banks.back().size.cells();
  program.banks.push_back(bank);
}

int add_banks(Program& program, std::vector<Member> members) {
  std::ranges::stable_sort(members, {},
                           [](const Member& member) { return std::pair(member.kind(), member.filter->size); });
  for (auto first = members.begin(), end = first; first != members.end(); first = end) {
    while (end != members.end() && end - first < program.tile.max_planes && end->kind() == first->kind()) ++end;
    add_bank(program, {first, end});
  }
  return static_cast<int>(program.banks.size());
}

Extent min_filter(const Model& model) {
  Extent smallest{INT_MAX, INT_MAX};
  for (const auto& filter : model.filters) {
    smallest = {std::min(smallest.rows, filter.size.rows), std::min(smallest.columns, filter.size.columns)};
  }
  return smallest;
}

RuleCode& add_rule(Program& program, const Model& model, int index, Uses& uses, const Rule& rule) {
  auto& code = program.rules.emplace_back();
  code.first_term = static_cast<int>(program.terms.size());
  code.terms = static_cast<int>(rule.terms.size());
  code.min_octave = uses.possible_from(rule);
  std::ranges::copy(rule.constant, code.constant);
  code.model = index;
  code.first_octave = first_octave(model);
  code.interval = model.interval;
  code.border = {model.padding.rows + 1, model.padding.columns + 1};
  code.min_filter = min_filter(model);
  for (const auto& term : rule.terms) {
    const auto& symbol = model.symbols[term.symbol];
    program.terms.push_back({.plane = uses[term.symbol].plane,
                             .size = symbol.filter ? model.filters[*symbol.filter].size : code.min_filter,
                             .anchor = term.anchor,
                             .moves = term.deformation.has_value(),
                             .deformation = term.deformation.value_or(Deformation{}),
                             .filter = symbol.filter.value_or(-1),
                             .first_rule = uses[term.symbol].first_rule,
                             .rules = static_cast<int>(symbol.rules.size())});
  }
  return code;
}

void add_inner_symbols(Program& program, const Model& model, int index, Uses& uses) {
  for (const int symbol : uses.order()) {
    const auto& rules = model.symbols[symbol].rules;
    if (rules.empty() || symbol == model.start) continue;
    auto& use = uses[symbol];
    use.plane = {static_cast<int>(program.banks.size()), 0};
    use.first_rule = static_cast<int>(program.rules.size());
    program.banks.push_back({{}, 1, use.min_octave, use.octaves_above, index});
    program.stages[use.depth - 1].push_back({use.first_rule, static_cast<int>(rules.size()), use.plane.bank});
    for (const auto& rule : rules) add_rule(program, model, index, uses, rule);
  }
}

/// Bounds how far a component's score moves when features and weights are rounded to half precision.
float max_fast_error(const Model& model, const Rule& rule) {
  // Each factor keeps 11 bits, and the sums that a tensor core cuts short lose a little more with each cell.
  constexpr double of_product = 0x1p-10;
  constexpr double for_each_cell = 0x1p-18;
  constexpr double of_the_total = 1e-4;
  const auto max_feature = [](std::size_t feature) {
    if (feature == truncation_feature) return 1.0F;
    return feature < signed_orientations + orientations ? 2 * feature_ceiling
                                                        : signed_orientations * texture_weight * feature_ceiling;
  };
  double error = of_the_total;
  for (const auto& term : rule.terms) {
    const auto filter = model.symbols[term.symbol].filter;
    if (!filter) return INFINITY;
    const auto& [size, weights] = model.filters[*filter];
    double products = 0;
    for (std::size_t i = 0; i < weights.size(); ++i) products += std::abs(weights[i]) * max_feature(i % cell_features);
    error += (of_product + size.cells() * for_each_cell) * products;
  }
  return static_cast<float>(error);
}

void add_components(Program& program, const Target& target, int index, Uses& uses, std::span<const Plane> prefilters) {
  program.first_rules[index] = static_cast<int>(program.rules.size());
  for (int component = 0; const auto& rule : target.model.components()) {
    program.stages.back().push_back({static_cast<int>(program.rules.size()), 1, -1});
    auto& code = add_rule(program, target.model, index, uses, rule);
    code.component = component;
    code.threshold = target.threshold;
    code.max_fast_error = max_fast_error(target.model, rule);
    if (target.prefilter) {
      code.prefilter = prefilters[component];
      std::ranges::copy(target.prefilter->components[component].constant, code.prefilter_constant);
      code.prefilter_threshold = target.prefilter->threshold;
    }
    ++component;
  }
}

}  // namespace

Program::Program(std::span<const Target> targets, std::span<const int> chosen, TileShape tile)
    : tile(tile), first_rules(targets.size()) {
  std::vector<Uses> uses;
  std::vector<std::vector<Plane>> prefilter_planes(targets.size());
  std::vector<Member> prefilters;
  std::vector<Member> filters;
  uses.reserve(chosen.size());
  for (const int index : chosen) {
    const auto& [model, threshold, prefilter] = targets[index];
    auto& own = uses.emplace_back(model);
    stages.resize(std::max<std::size_t>(stages.size(), own[model.start].depth));
    for (const int symbol : own.order()) {
      if (const auto filter = model.symbols[symbol].filter) {
        auto& use = own[symbol];
        filters.push_back({&model.filters[*filter], index, use.min_octave, use.octaves_above, &use.plane});
      }
    }
    if (!prefilter) continue;
    prefilter_planes[index].resize(model.components().size());
    for (std::size_t i = 0; i < model.components().size(); ++i) {
      prefilters.push_back({&prefilter->components[i].filter, index, own.possible_from(model.components()[i]), 0,
                            &prefilter_planes[index][i]});
    }
  }
  prefilter_banks = add_banks(*this, prefilters);
  filter_banks_end = add_banks(*this, filters);
  for (auto own = uses.begin(); const int index : chosen) {
    add_inner_symbols(*this, targets[index].model, index, *own);
    add_components(*this, targets[index], index, *own++, prefilter_planes[index]);
  }
}

}  // namespace tessera::dpm
