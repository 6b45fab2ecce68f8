#pragma once

#include "dpm/kernels/tables.hpp"
#include "engine/device.hpp"

// The kernels that work on maps of responses. All arrays are in device memory, and all calls are queued.
namespace tessera::dpm {

struct Patches {
  std::span<const Patch> patches;
  Index strips;
  Survivors survivors{};  ///< if there is such a list, only its strips are scored
};

/// Well-mixed bits that depend on nothing but the key and the hypothesis.
TESSERA_PORTABLE std::uint32_t position_hash(std::uint32_t key, int component, const Position& position) {
  const int fields[] = {component, position.level, position.y, position.x};
  for (const int field : fields) {
    key = (key ^ static_cast<std::uint32_t>(field)) * 0x9E3779B1U;
    key ^= key >> 15;
  }
  return key;
}

/// Besides those over the threshold, one hypothesis in `one_in` becomes a candidate.
struct Sampling {
  std::uint32_t one_in = 0;  ///< 0 for none
  std::uint32_t key = 0;

  [[nodiscard]] TESSERA_PORTABLE bool draws(int component, const Position& position) const {
    return position_hash(key, component, position) % one_in == 0;
  }
};

/// Which hypotheses are scored, and where the candidates go, in no order. The one `count` goes on past their room.
template <template <class> class Array>
struct SelectionOf {
  bool prunes;
  Sampling sampling;
  Array<Candidate> candidates;
  Array<Index> count;

  [[nodiscard]] TESSERA_PORTABLE bool scores(const TablesOf<Array>& tables, const RuleCode& rule, int level, int y,
                                             int x) const {
    return !prunes || rule.prefilter.bank < 0 || tables.prefilter_score(rule, level, y, x) > rule.prefilter_threshold;
  }

  /// `take_slot` adds 1 to `count`, atomically, and returns what it held.
  template <class TakeSlot>
  TESSERA_PORTABLE void offer(const TablesOf<Array>& tables, const RuleCode& rule, int level, int y, int x, float score,
                              const TakeSlot& take_slot) const {
    if (!(score > rule.threshold) && sampling.one_in == 0) return;
    const auto& own = tables.levels[level];
    const Position position{(own.octave - rule.first_octave) * rule.interval + own.chain, y, x};
    if (!(score > rule.threshold) && !sampling.draws(rule.component, position)) return;
    const Index slot = take_slot();
    if (slot >= static_cast<Index>(candidates.size())) return;
    candidates[slot] = {rule.model, rule.component, position, score, tables.prefilter_score(rule, level, y, x)};
  }
};
using Selection = SelectionOf<Span>;

/// Fills the maps of inner symbols' patches, and selects candidates from those of components.
void apply_rules(engine::Device& device, const Tables& tables, const Patches& patches, const Selection& selection);

/// Scores components from responses in half precision, and lists in `contenders` the strips with a hypothesis whose
/// exact score could pass its threshold. For devices that gather.
void list_contenders(engine::Device& device, const Tables& tables, const Patches& components,
                     const Survivors& contenders);

/// Fills the list of `components` with the strips that pass the pre-filter, and adds their hypotheses to grade 1 of
/// `hypotheses` (model, grade of 2). For devices that gather.
void list_survivors(engine::Device& device, const Tables& tables, const Patches& components,
                    std::span<Index> hypotheses);

/// To estimate what gathering would compute, every eighth of its columns has a mark.
constexpr int column_marks_in_tile = 24;

/// A hypothesis's grade is the number of thresholds that its pre-filter score exceeds.
struct Grading {
  std::span<const float> thresholds;  ///< ascending; if empty, each rule has its own single one
  int grades;                         ///< one more than there are thresholds
  int marks_in_tile;                  ///< 1, or `column_marks_in_tile`
  std::span<int> tile_marks;          ///< each is raised to the highest grade of the hypotheses that read its responses
  std::span<Index> hypotheses;        ///< (model, grade) is added to, except for grade 0
};

void grade_hypotheses(engine::Device& device, const Tables& tables, const Patches& components, const Grading& grading);

/// Adds each mark's responses times their filters' cells to `work` (model, mark), unless its bank serves several
/// models.
void tally_marks(engine::Device& device, const Tables& tables, const Grading& grading, Index first_tile, Index end_tile,
                 std::span<Index> work);

template <template <class> class Array>
struct TracingOf {
  Array<const Candidate> candidates;
  Array<const int> first_rules;  ///< of each model's components
  int first_chain;
  int octaves;  ///< of each chain in the table of levels
  int max_placements;
  Array<PlacedFilter> placements;  ///< (candidate, max_placements), in the order of the rules' terms
};
using Tracing = TracingOf<Span>;

void trace_placements(engine::Device& device, const Tables& tables, const Tracing& tracing);

struct Placing {
  float score;
  int y;
  int x;
};

/// A term's best place about one anchor. The lower coordinate wins a tie, in x before y.
template <template <class> class Array>
TESSERA_PORTABLE Placing best_placing(const MapOf<Array>& map, const TermCode& term, int y, int x) {
  Placing best{no_score, y, x};
  if (!map.y.takes_anchor(y) || !map.x.takes_anchor(x)) return best;
  const int radius = term.moves ? max_displacement : 0;
  for (int column = x - radius; column <= x + radius; ++column) {
    for (int row = y - radius; row <= y + radius; ++row) {
      if (!map.y.takes_place(row) || !map.x.takes_place(column)) continue;
      const float score = map.at(row, column) - term.deformation.y.cost(y - row) - term.deformation.x.cost(x - column);
      if (score > best.score) best = {score, row, column};
    }
  }
  return best;
}

template <template <class> class Array>
TESSERA_PORTABLE Placing best_placing_for(const MapOf<Array>& map, const TermCode& term, int rule_y, int rule_x) {
  const auto [x, y, octaves] = term.anchor;
  return best_placing(map, term, anchored(rule_y, y, octaves), anchored(rule_x, x, octaves));
}

namespace simd {
void apply_rules(const Tables& tables, const Patches& patches, const Selection& selection, int threads);
}

}  // namespace tessera::dpm
