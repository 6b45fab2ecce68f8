#pragma once

#include <cmath>
#include <cstdint>

#include "dpm/candidate.hpp"
#include "dpm/kernels/search.hpp"
#include "dpm/pyramid_plan.hpp"

// What the scoring kernels know of models and levels. Positions count from a level's first real cell, so that models
// with different padding share their features.
namespace tessera::dpm {

constexpr int reach = 2 * max_displacement + 1;
constexpr float no_score = -INFINITY;

/// Filters that run together on the same levels, filled up with zeros to one size; or the one map of an inner symbol.
struct Bank {
  Extent size;
  int planes = 0;
  int min_octave = 0;
  int octaves_above = 0;  ///< so many at the top of each chain are left out
  int model = -1;         ///< -1 if it serves several
  Index first_weight = 0;
  float largest_weight = 0;
  Index first_cell = 0;  ///< of one filter of each bank before
};

/// A bank's maps on one level, as (plane, row, column). A filter's map ends where the filter meets only padding, since
/// all responses beyond equal those on its edge.
struct Sheet {
  int top = 0;
  int left = 0;
  int rows = 0;
  int columns = 0;
  int pitch = 0;  ///< whole tiles, as is a plane's height
  Index plane_size = 0;
  Index first_score = 0;
  Index first_tile = 0;
};

struct Plane {
  int bank = -1;
  int index = 0;
};

struct TermCode {
  Plane plane;
  Extent size;  ///< of the filter; for an inner symbol, of the model's smallest
  Anchor anchor;
  bool moves = false;
  Deformation deformation;
  int filter = -1;  ///< in its model; or else the inner symbol's rules
  int first_rule = 0;
  int rules = 0;
};

struct RuleCode {
  int first_term = 0;
  int terms = 0;
  int min_octave = 0;
  float constant[3] = {};

  // Of its model.
  int model = 0;
  int first_octave = 0;
  int interval = 0;
  Extent border;  ///< cells of padding on each side
  Extent min_filter;

  // Of a component.
  int component = -1;
  float threshold = 0;
  float max_fast_error = 0;  ///< by which half precision can move its score
  Plane prefilter;
  float prefilter_constant[3] = {};
  float prefilter_threshold = 0;

  [[nodiscard]] TESSERA_PORTABLE int prior_slot(int octave) const { return clamped(octave - first_octave, 0, 2); }
};

/// A thread scores a strip of so many positions, one below the other.
constexpr int strip_rows = 8;

/// The positions on one level where a component has a score, or where an inner symbol's map is filled.
struct Patch {
  int first_rule = 0;
  int rules = 0;
  int level = 0;
  int top = 0;
  int left = 0;
  int rows = 0;
  int columns = 0;
  int bank = -1;  ///< of the inner symbol
  Index first_strip = 0;
};

/// A strip of a component in which some hypotheses are still in the running.
struct SurvivingStrip {
  Index strip;
  int rule;
  int level;
  int x;
  int first_y;
  int last_y;
  unsigned rows;  ///< a bit for each of those hypotheses
};

/// A list of those, in no order and in device memory, with room for all strips.
struct Survivors {
  std::span<SurvivingStrip> strips{};
  std::span<Index> count{};
};

/// Along one axis of a map: the range in which a term has a score, and how to find it.
struct MapAxis {
  int first;
  int last_anchor;
  int last_place;
  int origin;
  int stored;

  [[nodiscard]] TESSERA_PORTABLE bool takes_anchor(int at) const { return at >= first && at <= last_anchor; }
  [[nodiscard]] TESSERA_PORTABLE bool takes_place(int at) const { return at >= first && at <= last_place; }
  [[nodiscard]] TESSERA_PORTABLE int index(int at) const { return clamped(at - origin, 0, stored - 1); }
};

template <template <class> class Array>
struct MapOf {
  Array<float> scores;
  Index first_score;
  int pitch;
  MapAxis y;
  MapAxis x;
  Index first_tile;

  /// Where a row starts in `scores`.
  [[nodiscard]] TESSERA_PORTABLE Index row(int at) const { return first_score + Index{y.index(at)} * pitch; }
  [[nodiscard]] TESSERA_PORTABLE float at(int row_at, int column) const {
    return scores[row(row_at) + x.index(column)];
  }
};
using Map = MapOf<Span>;

/// Where a term is anchored, on its own level, for a rule at `at`.
TESSERA_PORTABLE int anchored(int at, int anchor, int octaves) { return (at + 1) * (1 << octaves) - 1 + anchor; }

/// The arrays that the kernels share, all in device memory.
template <template <class> class Array>
struct TablesOf {
  Array<const Level> levels;
  Array<const Bank> banks;
  Array<const Sheet> sheets;  ///< (bank, level), and a last one that counts the scores and tiles
  Array<const TermCode> terms;
  Array<const RuleCode> rules;
  Array<float> scores;
  int level_count;
  int tile_side;

  [[nodiscard]] TESSERA_PORTABLE const Sheet& sheet(int bank, int level) const {
    return sheets[bank * level_count + level];
  }

  /// The map that `term` reads for `rule` on `level`.
  [[nodiscard]] TESSERA_PORTABLE MapOf<Array> map(const RuleCode& rule, const TermCode& term, int level) const {
    const auto& own = sheet(term.plane.bank, level - term.anchor.octaves);
    const int bottom = levels[level - term.anchor.octaves].rows + rule.border.rows;
    const int right = levels[level - term.anchor.octaves].columns + rule.border.columns;
    return {scores,
            own.first_score + term.plane.index * own.plane_size,
            own.pitch,
            {-rule.border.rows, bottom - rule.min_filter.rows, bottom - term.size.rows, own.top, own.rows},
            {-rule.border.columns, right - rule.min_filter.columns, right - term.size.columns, own.left, own.columns},
            own.first_tile};
  }

  [[nodiscard]] TESSERA_PORTABLE float prefilter_score(const RuleCode& rule, int level, int y, int x) const {
    if (rule.prefilter.bank < 0) return 0;
    const auto& own = sheet(rule.prefilter.bank, level);
    const Index cell =
        Index{clamped(y - own.top, 0, own.rows - 1)} * own.pitch + clamped(x - own.left, 0, own.columns - 1);
    return scores[own.first_score + rule.prefilter.index * own.plane_size + cell] +
           rule.prefilter_constant[rule.prior_slot(levels[level].octave)];
  }
};
using Tables = TablesOf<Span>;

}  // namespace tessera::dpm
