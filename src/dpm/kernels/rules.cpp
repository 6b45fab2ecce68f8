#include "dpm/kernels/rules.hpp"

#include "dpm/kernels/responses.hpp"
#include "dpm/kernels/trace.hpp"

namespace tessera::dpm {
namespace portable {

using engine::Exec;
using engine::Range;

struct Strip {
  Patch patch;
  int y;
  int x;
  int rows;
};

KOKKOS_INLINE_FUNCTION Strip strip_of(const Vector<const Patch>& patches, Index item) {
  const auto patch = patches[entry_of(item, patches, &Patch::first_strip)];
  const auto within = static_cast<int>(item - patch.first_strip);
  const int row = within / patch.columns * strip_rows;
  return {patch, patch.top + row, patch.left + within % patch.columns, Kokkos::min(patch.rows - row, int{strip_rows})};
}

/// Adds a moving term to a strip whose first anchor is (y, x). The best place in a row serves every anchor near it.
/// Pruned tiles hold anything, NaN too; `fmax` passes over that where the cost is infinite.
template <int step>
KOKKOS_FORCEINLINE_FUNCTION void add_moving(const MapOf<Vector>& map, const Deformation& deformation, int y, int x,
                                            float (&sums)[strip_rows]) {
  int columns[reach];
  float across[reach];
  float down[reach];
  for (int d = 0; d < reach; ++d) {
    const int column = x + d - max_displacement;
    columns[d] = map.x.index(column);
    across[d] = map.x.takes_place(column) && map.x.takes_anchor(x) ? deformation.x.cost(x - column) : -no_score;
    down[d] = deformation.y.cost(max_displacement - d);
  }
  float in_row[step * (strip_rows - 1) + reach];
  TESSERA_UNROLL
  for (int r = 0; r < step * (strip_rows - 1) + reach; ++r) {
    const Index row = map.row(y + r - max_displacement);
    float best = no_score;
    for (int d = 0; d < reach; ++d) best = Kokkos::fmax(best, map.scores[row + columns[d]] - across[d]);
    in_row[r] = map.y.takes_place(y + r - max_displacement) ? best : no_score;
  }
  TESSERA_UNROLL
  for (int i = 0; i < strip_rows; ++i) {
    float best = no_score;
    for (int d = 0; d < reach; ++d) best = Kokkos::fmax(best, in_row[step * i + d] - down[d]);
    sums[i] += map.y.takes_anchor(y + step * i) ? best : no_score;
  }
}

KOKKOS_FORCEINLINE_FUNCTION void add_terms(const TableViews& tables, const RuleCode& rule, const Strip& strip,
                                           float (&sums)[strip_rows]) {
  for (int index = rule.first_term; index < rule.first_term + rule.terms; ++index) {
    const auto& term = tables.terms[index];
    const auto map = tables.map(rule, term, strip.patch.level);
    const int octaves = term.anchor.octaves;
    const int y = anchored(strip.y, term.anchor.y, octaves);
    const int x = anchored(strip.x, term.anchor.x, octaves);
    if (term.moves && octaves == 0) {
      add_moving<1>(map, term.deformation, y, x, sums);
    } else if (term.moves && octaves == 1) {
      add_moving<2>(map, term.deformation, y, x, sums);
    } else {
      TESSERA_UNROLL
      for (int i = 0; i < strip_rows; ++i) sums[i] += best_placing(map, term, y + (i << octaves), x).score;
    }
  }
}

void apply_rules(const Exec& exec, const TableViews& tables, const Patches& given,
                 const SelectionOf<Vector>& selection) {
  const auto patches = view_of(given.patches);
  const auto survivors = view_of(given.survivors.strips);
  const auto survivor_count = view_of(given.survivors.count);
  using Policy = Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>, Kokkos::LaunchBounds<128, 4>>;
  Kokkos::parallel_for(
      "dpm::rules", Policy(exec, 0, given.strips), KOKKOS_LAMBDA(Index item) {
        const bool is_listed = survivors.extent(0) > 0;
        if (is_listed && item >= survivor_count[0]) return;
        const auto strip = strip_of(patches, is_listed ? survivors[item].strip : item);
        const auto& patch = strip.patch;
        const auto& first_rule = tables.rules[patch.first_rule];
        unsigned scored = 0;
        for (int i = 0; i < strip.rows; ++i) {
          if (selection.scores(tables, first_rule, patch.level, strip.y + i, strip.x)) scored |= 1U << i;
        }
        if (scored == 0) return;

        const int octave = tables.levels[patch.level].octave;
        float best[strip_rows];
        for (float& score : best) score = no_score;
        for (int choice = 0; choice < patch.rules; ++choice) {
          const auto* rule = &tables.rules[patch.first_rule + choice];
          if (octave < rule->min_octave) continue;
          float sums[strip_rows];
          for (float& sum : sums) sum = rule->constant[rule->prior_slot(octave)];
          add_terms(tables, *rule, strip, sums);
          for (int i = 0; i < strip_rows; ++i) best[i] = Kokkos::fmax(best[i], sums[i]);
        }

        TESSERA_UNROLL
        for (int i = 0; i < strip_rows; ++i) {
          if ((scored >> i & 1) == 0) continue;
          if (patch.bank < 0) {
            selection.offer(tables, first_rule, patch.level, strip.y + i, strip.x, best[i],
                            [&] { return Kokkos::atomic_fetch_add(&selection.count[0], Index{1}); });
          } else {
            const auto& sheet = tables.sheet(patch.bank, patch.level);
            tables.scores[sheet.first_score + Index{strip.y + i - sheet.top} * sheet.pitch + strip.x - sheet.left] =
                best[i];
          }
        }
      });
}

KOKKOS_INLINE_FUNCTION int grade_of(float score, const Vector<const float>& thresholds) {
  auto count = static_cast<int>(thresholds.size());
  int first = 0;
  while (count > 1) {
    const int half = count / 2;
    first += thresholds[first + half - 1] < score ? half : 0;
    count -= half;
  }
  return first + (thresholds[first] < score ? 1 : 0);
}

/// Raises the marks of the tiles that one term reads for a strip, one row of tiles at a time.
KOKKOS_INLINE_FUNCTION void mark_tiles(const MapOf<Vector>& map, const TermCode& term, const Strip& strip,
                                       const int (&grades)[strip_rows], const Vector<int>& marks) {
  constexpr int side = engine::on_host ? host_tile.side : gpu_tile.side;
  const int radius = term.moves ? max_displacement : 0;
  const int x = anchored(strip.x, term.anchor.x, term.anchor.octaves);
  const int first_column = map.x.index(x - radius) / side;
  const int last_column = map.x.index(x + radius) / side;
  int marked_until = -1;
  int marked_grade = 0;
  for (int i = 0; i < strip.rows; ++i) {
    if (grades[i] == 0) continue;
    const int y = anchored(strip.y + i, term.anchor.y, term.anchor.octaves);
    int row = map.y.index(y - radius) / side;
    if (grades[i] <= marked_grade) row = Kokkos::max(row, marked_until + 1);
    marked_until = map.y.index(y + radius) / side;
    marked_grade = grades[i];
    for (; row <= marked_until; ++row) {
      const Index line = map.first_tile + Index{row} * (map.pitch / side);
      for (int column = first_column; column <= last_column; ++column) {
        if (marks[line + column] < grades[i]) Kokkos::atomic_max(&marks[line + column], grades[i]);
      }
    }
  }
}

}  // namespace portable

void apply_rules(engine::Device& device, const Tables& tables, const Patches& patches, const Selection& selection) {
  const engine::TwinRegion region(device, "dpm::rules");
  if (engine::runs_simd_twin(device)) return simd::apply_rules(tables, patches, selection, device.threads());
  portable::apply_rules(
      engine::exec_of(device), views_of(tables), patches,
      {selection.prunes, selection.sampling, view_of(selection.candidates), view_of(selection.count)});
}

void grade_hypotheses(engine::Device& device, const Tables& spans, const Patches& components, const Grading& grading) {
  const auto tables = views_of(spans);
  const auto patches = view_of(components.patches);
  const auto thresholds = view_of(grading.thresholds);
  const auto marks = view_of(grading.tile_marks);
  const auto hypotheses = view_of(grading.hypotheses);
  const auto survivors = view_of(components.survivors.strips);
  const auto survivor_count = view_of(components.survivors.count);
  const int grade_count = grading.grades;
  Kokkos::parallel_for(
      "dpm::grade", engine::Range(engine::exec_of(device), 0, components.strips), KOKKOS_LAMBDA(Index item) {
        const auto strip = portable::strip_of(patches, item);
        const auto& rule = tables.rules[strip.patch.first_rule];
        int grades[strip_rows] = {};
        int first_row = strip_rows;
        int last_row = -1;
        for (int i = 0; i < strip.rows; ++i) {
          const float score = tables.prefilter_score(rule, strip.patch.level, strip.y + i, strip.x);
          grades[i] =
              thresholds.extent(0) > 0 ? portable::grade_of(score, thresholds) : int{rule.prefilter_threshold < score};
          if (grades[i] == 0) continue;
          first_row = Kokkos::min(first_row, i);
          last_row = i;
        }
        if (last_row < 0) return;
        for (int first = 0, end = 0; first < strip.rows; first = end) {
          while (end < strip.rows && grades[end] == grades[first]) ++end;
          if (grades[first] == 0) continue;
          Kokkos::atomic_add(&hypotheses[Index{rule.model} * grade_count + grades[first]], Index{end - first});
        }
        if (survivors.extent(0) > 0) {
          survivors[Kokkos::atomic_fetch_add(&survivor_count[0], Index{1})] = {
              item, strip.patch.first_rule, strip.patch.level, strip.x, strip.y + first_row, strip.y + last_row};
          return;
        }
        for (int index = rule.first_term; index < rule.first_term + rule.terms; ++index) {
          const auto& term = tables.terms[index];
          portable::mark_tiles(tables.map(rule, term, strip.patch.level), term, strip, grades, marks);
        }
      });
}

void tally_marks(engine::Device& device, const Tables& spans, const Grading& grading, Index first_tile, Index end_tile,
                 std::span<Index> work) {
  const auto tables = views_of(spans);
  const auto marks = view_of(grading.tile_marks);
  const auto sums = view_of(work);
  const int grades = grading.grades;
  Kokkos::parallel_for(
      "dpm::tally_marks", engine::Range(engine::exec_of(device), first_tile, end_tile), KOKKOS_LAMBDA(Index tile) {
        const int sheet = entry_of(tile, tables.sheets, &Sheet::first_tile);
        const auto& bank = tables.banks[sheet / tables.level_count];
        if (bank.model < 0) return;
        Kokkos::atomic_add(&sums[Index{bank.model} * grades + marks[tile]],
                           Index{bank.planes} * bank.size.cells() * tables.tile_side * tables.tile_side);
      });
}

void trace_placements(engine::Device& device, const Tables& spans, const Tracing& given) {
  const auto tables = views_of(spans);
  const TracingOf<Vector> tracing{view_of(given.candidates), view_of(given.first_rules),
                                  given.first_chain,         given.octaves,
                                  given.max_placements,      view_of(given.placements)};
  Kokkos::parallel_for(
      "dpm::trace", engine::Range(engine::exec_of(device), 0, std::ssize(given.candidates)),
      KOKKOS_LAMBDA(Index item) { trace(tables, tracing, item); });
}

}  // namespace tessera::dpm
