#include "dpm/layout.hpp"

#include <algorithm>

namespace tessera::dpm {
namespace {

bool runs_on(const Level& level, int min_octave, int octaves_above) {
  return level.side_px > 0 && level.octave >= min_octave && level.octaves_above >= octaves_above;
}

/// The positions of a symbol's map, as release 5 has them.
Patch whole_map(const RuleCode& rule, const Level& level) {
  return {.top = -rule.border.rows,
          .left = -rule.border.columns,
          .rows = std::max(0, level.rows + 2 * rule.border.rows - rule.min_filter.rows + 1),
          .columns = std::max(0, level.columns + 2 * rule.border.columns - rule.min_filter.columns + 1)};
}

/// Narrows a range of a rule's positions to those whose anchor lies in [first, last].
void narrow(int& start, int& count, int first, int last, int anchor, int octaves) {
  const int origin = anchored(0, anchor, octaves);
  const int end = std::min(start + count, ((last - origin) >> octaves) + 1);
  start = std::max(start, -((origin - first) >> octaves));
  count = std::max(0, end - start);
}

/// Where every term of a component can be placed.
Patch hypotheses_of(const Program& program, const RuleCode& rule, const Level* level) {
  auto patch = whole_map(rule, *level);
  for (const auto& term : std::span(program.terms).subspan(rule.first_term, rule.terms)) {
    const auto [x, y, octaves] = term.anchor;
    const auto& below = *(level - octaves);
    const int radius = term.moves ? max_displacement : 0;
    const Extent spared{std::max(rule.min_filter.rows, term.size.rows - radius),
                        std::max(rule.min_filter.columns, term.size.columns - radius)};
    narrow(patch.top, patch.rows, -rule.border.rows, below.rows + rule.border.rows - spared.rows, y, octaves);
    narrow(patch.left, patch.columns, -rule.border.columns, below.columns + rule.border.columns - spared.columns, x,
           octaves);
  }
  return patch;
}

std::vector<Sheet> lay_out_sheets(const Program& program, const PyramidPlan& plan) {
  std::vector<const RuleCode*> rule_of_bank(program.banks.size());
  for (const auto& stage : program.stages) {
    for (const auto& group : stage) {
      if (group.bank >= 0) rule_of_bank[group.bank] = &program.rules[group.first_rule];
    }
  }
  const int side = program.tile.side;
  std::vector<Sheet> sheets;
  sheets.reserve(program.banks.size() * plan.levels.size() + 1);
  Sheet next;
  for (auto rule = rule_of_bank.begin(); const auto& bank : program.banks) {
    for (const auto& level : plan.levels) {
      auto& sheet = sheets.emplace_back(next);
      if (!runs_on(level, bank.min_octave, bank.octaves_above)) continue;
      const auto area = *rule != nullptr ? whole_map(**rule, level)
                                         : Patch{.top = -bank.size.rows,
                                                 .left = -bank.size.columns,
                                                 .rows = level.rows + bank.size.rows + 1,
                                                 .columns = level.columns + bank.size.columns + 1};
      sheet.top = area.top;
      sheet.left = area.left;
      sheet.rows = std::max(1, area.rows);
      sheet.columns = std::max(1, area.columns);
      sheet.pitch = static_cast<int>(round_up(sheet.columns, side));
      sheet.plane_size = round_up(sheet.rows, side) * sheet.pitch;
      next.first_score += bank.planes * sheet.plane_size;
      next.first_tile += sheet.plane_size / (Index{side} * side);
    }
    ++rule;
  }
  sheets.push_back(next);
  return sheets;
}

}  // namespace

Layout::Layout(const Program& program, const PyramidPlan& plan, const std::vector<bool>& searched)
    : sheets(lay_out_sheets(program, plan)), hypotheses(searched.size()) {
  for (const auto& groups : program.stages) {
    auto& stage = stages.emplace_back(Stage{static_cast<int>(patches.size()), 0, 0});
    for (const auto& [first_rule, rules, bank] : groups) {
      const auto& rule = program.rules[first_rule];
      if (!searched[rule.model]) continue;
      const auto needed = bank < 0 ? Bank{.size = {}, .min_octave = rule.min_octave} : program.banks[bank];
      for (const auto& level : plan.levels) {
        if (!runs_on(level, needed.min_octave, needed.octaves_above)) continue;
        auto patch = bank < 0 ? hypotheses_of(program, rule, &level) : whole_map(rule, level);
        if (patch.rows == 0 || patch.columns == 0) continue;
        patch.first_rule = first_rule;
        patch.rules = rules;
        patch.level = static_cast<int>(&level - plan.levels.data());
        patch.bank = bank;
        patch.first_strip = stage.strips;
        patches.push_back(patch);
        stage.strips += divide_up(patch.rows, strip_rows) * patch.columns;
        ++stage.patches;
        if (bank < 0) hypotheses[rule.model] += Index{patch.rows} * patch.columns;
      }
    }
  }
}

bool can_hold_an_object(const Program& program, const Target& target, int index, ImageSize size) {
  const auto* code = &program.rules[program.first_rules[index]];
  return std::ranges::any_of(target.model.components(), [&](const Rule& rule) {
    const double cell_px = std::ldexp(target.model.cell_side_px, code++->min_octave - whole_cell_octave);
    return rule.window.rows * cell_px <= static_cast<double>(size.rows) &&
           rule.window.columns * cell_px <= static_cast<double>(size.columns);
  });
}

}  // namespace tessera::dpm
