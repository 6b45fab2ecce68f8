#include <algorithm>
#include <atomic>
#include <vector>

#include "dpm/kernels/rules.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dpm/kernels/rules_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessera::dpm::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, 16>;
constexpr int lanes = static_cast<int>(hn::MaxLanes(Floats()));
constexpr int block_columns = 16;
using Block = float[strip_rows][block_columns];

/// Positions of a patch that are scored together. Only rows [first_row, end_row) hold any that are wanted.
struct Corner {
  int level;
  int y;
  int x;
  int first_row;
  int end_row;
};

/// The scores of a map's row from `first` on: in place, or in `copy` if they pass the stored part.
HWY_INLINE const float* map_row(const Map& map, int y, int first, int count, float* copy) {
  if (!map.y.takes_place(y)) return std::fill_n(copy, count, no_score) - count;
  const float* row = map.scores.data() + map.row(y);
  const auto& x = map.x;
  const int valid_from = std::clamp(x.first - first, 0, count);
  const int valid_until = std::clamp(x.last_place + 1 - first, valid_from, count);
  const int stored_from = std::clamp(x.origin - first, valid_from, valid_until);
  const int stored_until = std::clamp(x.origin + x.stored - first, stored_from, valid_until);
  if (stored_from == 0 && stored_until == count) return row + (first - x.origin);
  std::fill(copy, copy + valid_from, no_score);
  std::fill(copy + valid_from, copy + stored_from, row[0]);
  if (stored_from < stored_until)
    std::copy_n(row + (first + stored_from - x.origin), stored_until - stored_from, copy + stored_from);
  std::fill(copy + stored_until, copy + valid_until, row[x.stored - 1]);
  std::fill(copy + valid_until, copy + count, no_score);
  return copy;
}

/// The greatest of `reach` vectors, less their costs.
template <class Load>
HWY_INLINE auto best_of(const Spring& spring, const Load& load) {
  const Floats tag;
  auto best = load(max_displacement);
#pragma GCC unroll 9
  for (int d = 0; d < reach; ++d) {
    if (d != max_displacement) best = hn::Max(best, load(d) - hn::Set(tag, spring.cost(max_displacement - d)));
  }
  return best;
}

template <int step>
void add_moving(const Map& map, const Deformation deformation, int y, int x, const Corner& corner, Block& sums) {
  const Floats tag;
  constexpr int max_rows = step * (strip_rows - 1) + reach;
  constexpr int width = round_up(step * block_columns + reach - 1, lanes);
  HWY_ALIGN float copies[max_rows][width];
  const float* rows[max_rows];
  for (int r = step * corner.first_row; r < step * (corner.end_row - 1) + reach; ++r) {
    rows[r] = map_row(map, y + r - max_displacement, x - max_displacement, width, copies[r]);
  }
  HWY_ALIGN float in_column[strip_rows][width];
  for (int i = corner.first_row; i < corner.end_row; ++i) {
    for (int column = 0; column < width; column += lanes) {
      const auto best =
          best_of(deformation.y, [&](int d) HWY_ATTR { return hn::LoadU(tag, rows[step * i + d] + column); });
      hn::Store(best, tag, in_column[i] + column);
    }
  }
  HWY_ALIGN float barred[block_columns];
  for (int j = 0; j < block_columns; ++j) barred[j] = map.x.takes_anchor(x + step * j) ? 0 : no_score;
  for (int i = corner.first_row; i < corner.end_row; ++i) {
    const auto row_barred = hn::Set(tag, map.y.takes_anchor(y + step * i) ? 0 : no_score);
    for (int j = 0; j < block_columns; j += lanes) {
      const auto best = best_of(deformation.x, [&](int d) HWY_ATTR {
        const float* from = in_column[i] + Index{step} * j + d;
        if constexpr (step == 1) return hn::LoadU(tag, from);
        return hn::ConcatEven(tag, hn::LoadU(tag, from + lanes), hn::LoadU(tag, from));
      });
      hn::Store(hn::Load(tag, sums[i] + j) + best + (hn::Load(tag, barred + j) + row_barred), tag, sums[i] + j);
    }
  }
}

void add_term(const Map& map, const TermCode& term, const Corner& corner, Block& sums) {
  const int octaves = term.anchor.octaves;
  const int y = anchored(corner.y, term.anchor.y, octaves);
  const int x = anchored(corner.x, term.anchor.x, octaves);
  if (term.moves && octaves == 0) return add_moving<1>(map, term.deformation, y, x, corner, sums);
  if (term.moves && octaves == 1) return add_moving<2>(map, term.deformation, y, x, corner, sums);
  for (int i = corner.first_row; i < corner.end_row; ++i) {
    if (octaves == 0) {
      float copy[block_columns];
      const float* row = map_row(map, y + i, x, block_columns, copy);
      for (int j = 0; j < block_columns; ++j) sums[i][j] += row[j];
    } else {
      for (int j = 0; j < block_columns; ++j)
        sums[i][j] += best_placing(map, term, y + (i << octaves), x + (j << octaves)).score;
    }
  }
}

void apply_to_block(const Tables& tables, const Patch& patch, const Selection& selection, int y, int x) {
  const auto& first_rule = tables.rules[patch.first_rule];
  const int columns = std::min(block_columns, patch.left + patch.columns - x);
  Corner corner{patch.level, y, x, strip_rows, 0};
  unsigned scored[strip_rows] = {};
  for (int i = 0; i < std::min(strip_rows, patch.top + patch.rows - y); ++i) {
    for (int j = 0; j < columns; ++j)
      scored[i] |= unsigned{selection.scores(tables, first_rule, patch.level, y + i, x + j)} << j;
    if (scored[i] == 0) continue;
    corner.first_row = std::min(corner.first_row, i);
    corner.end_row = i + 1;
  }
  if (corner.end_row == 0) return;

  const int octave = tables.levels[patch.level].octave;
  HWY_ALIGN Block best;
  for (auto& row : best) std::ranges::fill(row, no_score);
  for (const auto* rule = &first_rule; rule < &first_rule + patch.rules; ++rule) {
    if (octave < rule->min_octave) continue;
    HWY_ALIGN Block sums;
    for (auto& row : sums) std::ranges::fill(row, rule->constant[rule->prior_slot(octave)]);
    for (int term = rule->first_term; term < rule->first_term + rule->terms; ++term) {
      add_term(tables.map(*rule, tables.terms[term], patch.level), tables.terms[term], corner, sums);
    }
    for (int i = corner.first_row; i < corner.end_row; ++i) {
      for (int j = 0; j < block_columns; ++j) best[i][j] = std::max(best[i][j], sums[i][j]);
    }
  }

  for (int i = corner.first_row; i < corner.end_row; ++i) {
    if (patch.bank >= 0) {
      const auto& sheet = tables.sheet(patch.bank, patch.level);
      std::copy_n(best[i], columns,
                  tables.scores.data() + sheet.first_score + Index{y + i - sheet.top} * sheet.pitch + x - sheet.left);
      continue;
    }
    for (int j = 0; j < columns; ++j) {
      if ((scored[i] >> j & 1) == 0) continue;
      selection.offer(tables, first_rule, patch.level, y + i, x + j, best[i][j],
                      [&] { return std::atomic_ref(selection.count[0]).fetch_add(1, std::memory_order_relaxed); });
    }
  }
}

void apply_to_rows(const Tables& tables, const Patch& patch, const Selection& selection, int y) {
  for (int x = patch.left; x < patch.left + patch.columns; x += block_columns)
    apply_to_block(tables, patch, selection, y, x);
}

}  // namespace tessera::dpm::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::dpm::simd {

HWY_EXPORT(apply_to_rows);

void apply_rules(const Tables& tables, const Patches& patches, const Selection& selection, int threads) {
  std::vector<std::pair<const Patch*, int>> tasks;
  for (const auto& patch : patches.patches) {
    for (int row = 0; row < patch.rows; row += strip_rows) tasks.emplace_back(&patch, patch.top + row);
  }
#pragma omp parallel for num_threads(threads) schedule(dynamic)
  for (const auto& task : tasks) HWY_DYNAMIC_DISPATCH(apply_to_rows)(tables, *task.first, selection, task.second);
}

}  // namespace tessera::dpm::simd
#endif
