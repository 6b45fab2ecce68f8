#pragma once

#include "dpm/kernels/rules.hpp"
#include "dpm/kernels/views.hpp"

namespace tessera::dpm {

/// A rule at a position, and the next of its terms to follow.
struct TraceStep {
  const RuleCode* rule;
  int level;
  int y;
  int x;
  int term;
};

/// The rule that gave an inner symbol its score; the first wins a tie.
TESSERA_PORTABLE const RuleCode* best_rule(const TableViews& tables, const TermCode& symbol, int level, int y, int x) {
  const int octave = tables.levels[level].octave;
  const RuleCode* best = &tables.rules[symbol.first_rule];
  float best_score = no_score;
  for (int choice = 0; choice < symbol.rules; ++choice) {
    const auto* rule = &tables.rules[symbol.first_rule + choice];
    if (octave < rule->min_octave) continue;
    float score = rule->constant[rule->prior_slot(octave)];
    for (int index = rule->first_term; index < rule->first_term + rule->terms; ++index) {
      score += best_placing_for(tables.map(*rule, tables.terms[index], level), tables.terms[index], y, x).score;
    }
    if (score > best_score) {
      best_score = score;
      best = rule;
    }
  }
  return best;
}

/// Follows one candidate's rules down to its filters, depth first.
TESSERA_PORTABLE void trace(const TableViews& tables, const TracingOf<Vector>& tracing, Index item) {
  const auto& [model, component, position, score, prefilter_score] = tracing.candidates[item];
  const auto& top = tables.rules[tracing.first_rules[model] + component];
  const int level = (position.level % top.interval - tracing.first_chain) * tracing.octaves + top.first_octave +
                    position.level / top.interval;
  Index placed = item * tracing.max_placements;
  const Index end = placed + tracing.max_placements;

  TraceStep path[max_depth];
  path[0] = {&top, level, position.y, position.x, 0};
  for (int depth = 0; depth >= 0;) {
    auto& step = path[depth];
    if (step.term == step.rule->terms) {
      --depth;
      continue;
    }
    const auto& term = tables.terms[step.rule->first_term + step.term++];
    const auto map = tables.map(*step.rule, term, step.level);
    const auto [best, y, x] = best_placing_for(map, term, step.y, step.x);
    const int below = step.level - term.anchor.octaves;
    if (term.filter < 0) {
      path[++depth] = {best_rule(tables, term, below, y, x), below, y, x, 0};
    } else {
      tracing.placements[placed++] = {
          term.filter, {position.level - (level - below) * top.interval, y, x}, map.at(y, x), best};
    }
  }
  while (placed < end) tracing.placements[placed++] = {};
}

}  // namespace tessera::dpm
