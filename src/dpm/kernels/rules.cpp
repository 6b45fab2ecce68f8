#include "dpm/kernels/rules.hpp"

#include "dpm/kernels/responses.hpp"
#include "dpm/kernels/threads.hpp"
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

/// Scores that one instruction loads. Maps consist of whole tiles, so their rows are aligned for it.
struct alignas(16) Quad {
  static constexpr int size = 4;
  float scores[size];
};

/// Some rows of a strip, which are included from the top down.
struct Rows {
  unsigned bits = 0;
  int first = 0;
  int last = 0;

  KOKKOS_FORCEINLINE_FUNCTION void include(int row) {
    if (bits == 0) first = row;
    last = row;
    bits |= 1U << row;
  }
};

/// Adds a moving term to some rows of a strip whose first anchor is (y, x). The best place in a row of the map serves
/// every anchor near it. Pruned tiles hold anything, NaN too; `fmax` passes over that where the cost is infinite.
template <int step>
KOKKOS_FORCEINLINE_FUNCTION void add_moving(const MapOf<Vector>& map, const Deformation& deformation, int y, int x,
                                            Rows rows, float (&sums)[strip_rows]) {
  // A row's places are read as three aligned quads of stored columns. Several places share a column at the map's edge.
  constexpr int quads = 3;
  static_assert(Quad::size - 1 + reach <= quads * Quad::size);
  const int first_column = map.x.index(x - max_displacement) / Quad::size * Quad::size;
  float across[quads * Quad::size];
  for (float& cost : across) cost = -no_score;
  float down[reach];
  TESSERA_UNROLL
  for (int d = 0; d < reach; ++d) {
    const int column = x + d - max_displacement;
    const int slot = map.x.takes_place(column) && map.x.takes_anchor(x) ? map.x.index(column) - first_column : -1;
    const float cost = deformation.x.cost(max_displacement - d);
    TESSERA_UNROLL
    for (int i = 0; i < quads * Quad::size; ++i) across[i] = i == slot ? Kokkos::fmin(across[i], cost) : across[i];
    down[d] = deformation.y.cost(max_displacement - d);
  }
  float in_row[step * (strip_rows - 1) + reach];
  TESSERA_UNROLL
  for (int r = 0; r < step * (strip_rows - 1) + reach; ++r) {
    // Rows that are not needed repeat one that is, and so cost no traffic.
    const int needed = clamped(r, step * rows.first, step * rows.last + reach - 1);
    const Index row = map.row(y + needed - max_displacement);
    float best = no_score;
    TESSERA_UNROLL
    for (int q = 0; q < quads; ++q) {
      const int column = Kokkos::min(first_column + q * Quad::size, map.pitch - Quad::size);
      const Quad quad = *reinterpret_cast<const Quad*>(&map.scores[row + column]);
      TESSERA_UNROLL
      for (int i = 0; i < Quad::size; ++i) best = Kokkos::fmax(best, quad.scores[i] - across[q * Quad::size + i]);
    }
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
                                           Rows rows, float (&sums)[strip_rows]) {
  for (int index = rule.first_term; index < rule.first_term + rule.terms; ++index) {
    const auto& term = tables.terms[index];
    const auto map = tables.map(rule, term, strip.patch.level);
    const int octaves = term.anchor.octaves;
    const int y = anchored(strip.y, term.anchor.y, octaves);
    const int x = anchored(strip.x, term.anchor.x, octaves);
    if (term.moves && octaves == 0) {
      add_moving<1>(map, term.deformation, y, x, rows, sums);
    } else if (term.moves && octaves == 1) {
      add_moving<2>(map, term.deformation, y, x, rows, sums);
    } else if (!term.moves) {
      TESSERA_UNROLL
      for (int i = 0; i < strip_rows; ++i) {
        const int row = y + (i << octaves);
        const float score = map.at(row, x);
        sums[i] += map.y.takes_place(row) && map.x.takes_place(x) ? score : no_score;
      }
    } else {
      TESSERA_UNROLL
      for (int i = 0; i < strip_rows; ++i) sums[i] += best_placing(map, term, y + (i << octaves), x).score;
    }
  }
}

/// With a list of `contenders`, it fills that and selects no candidates.
void apply_rules(const Exec& exec, const TableViews& tables, const Patches& given, const SelectionOf<Vector>& selection,
                 const Survivors& listed_contenders = {}) {
  const auto contenders = view_of(listed_contenders.strips);
  const auto contender_count = view_of(listed_contenders.count);
  const auto patches = view_of(given.patches);
  const auto survivors = view_of(given.survivors.strips);
  const auto survivor_count = view_of(given.survivors.count);
  using Policy = Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>, Kokkos::LaunchBounds<128, 4>>;
  Kokkos::parallel_for(
      "dpm::rules", Policy(exec, 0, given.strips), KOKKOS_LAMBDA(Index item) {
        const bool is_listed = survivors.extent(0) > 0;
        if (is_listed && item >= survivor_count[0]) return;
        const Index number = is_listed ? survivors[item].strip : item;
        const auto strip = strip_of(patches, number);
        const auto& patch = strip.patch;
        const auto& first_rule = tables.rules[patch.first_rule];
        Rows rows;
        if (is_listed)
          rows = {survivors[item].rows, survivors[item].first_y - strip.y, survivors[item].last_y - strip.y};
        for (int i = 0; i < strip.rows && !is_listed; ++i) {
          if (selection.scores(tables, first_rule, patch.level, strip.y + i, strip.x)) rows.include(i);
        }
        if (rows.bits == 0) return;

        const int octave = tables.levels[patch.level].octave;
        float best[strip_rows];
        for (float& score : best) score = no_score;
        for (int choice = 0; choice < patch.rules; ++choice) {
          const auto* rule = &tables.rules[patch.first_rule + choice];
          if (octave < rule->min_octave) continue;
          float sums[strip_rows];
          for (float& sum : sums) sum = rule->constant[rule->prior_slot(octave)];
          add_terms(tables, *rule, strip, rows, sums);
          for (int i = 0; i < strip_rows; ++i) best[i] = Kokkos::fmax(best[i], sums[i]);
        }

        Rows contending;
        TESSERA_UNROLL
        for (int i = 0; i < strip_rows; ++i) {
          if ((rows.bits >> i & 1) == 0) continue;
          if (contenders.extent(0) > 0) {
            if (best[i] + first_rule.max_fast_error > first_rule.threshold) contending.include(i);
          } else if (patch.bank < 0) {
            selection.offer(tables, first_rule, patch.level, strip.y + i, strip.x, best[i],
                            [&] { return Kokkos::atomic_fetch_add(&selection.count[0], Index{1}); });
          } else {
            const auto& sheet = tables.sheet(patch.bank, patch.level);
            tables.scores[sheet.first_score + Index{strip.y + i - sheet.top} * sheet.pitch + strip.x - sheet.left] =
                best[i];
          }
        }
        if (contending.bits == 0) return;
        contenders[Kokkos::atomic_fetch_add(&contender_count[0], Index{1})] = {
            number,         patch.first_rule,           patch.level,
            strip.x,        strip.y + contending.first, strip.y + contending.last,
            contending.bits};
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

/// Raises the marks of the responses that one term reads for a strip, one row of marks at a time.
template <bool by_columns>
KOKKOS_INLINE_FUNCTION void raise_marks(const MapOf<Vector>& map, const TermCode& term, const Strip& strip,
                                        const int (&grades)[strip_rows], const Vector<int>& marks) {
  constexpr int side = by_columns ? strip_rows : (engine::on_host ? host_tile.side : gpu_tile.side);
  static_assert(column_marks_in_tile * strip_rows * strip_rows * gathered_planes ==
                gpu_tile.side * gpu_tile.side * gpu_tile.max_planes);
  const int radius = term.moves ? max_displacement : 0;
  const int x = anchored(strip.x, term.anchor.x, term.anchor.octaves);
  const int first_column = (map.x.index(x - radius) + (by_columns ? side - 1 : 0)) / side;
  const int last_column = map.x.index(x + radius) / side;
  const Index first_mark = by_columns ? map.first_tile * column_marks_in_tile + term.plane.index / gathered_planes *
                                                                                    divide_up(map.y.stored, side) *
                                                                                    (map.pitch / side)
                                      : map.first_tile;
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
      const Index line = first_mark + Index{row} * (map.pitch / side);
      for (int column = first_column; column <= last_column; ++column) {
        if (marks[line + column] < grades[i]) Kokkos::atomic_max(&marks[line + column], grades[i]);
      }
    }
  }
}

/// A device of one core loops by itself, since it may belong to a thread that must not call Kokkos.
template <class Body>
void for_each_item(engine::Device& device, const char* label, Index count, const Body& body) {
  if constexpr (engine::on_host) {
    if (device.threads() == 1) {
      for (Index item = 0; item < count; ++item) body(item);
      return;
    }
  }
  Kokkos::parallel_for(label, Range(engine::exec_of(device), 0, count), body);
}

}  // namespace portable
}  // namespace tessera::dpm

#ifdef KOKKOS_ENABLE_CUDA
#include "dpm/kernels/survivors_cuda.inl"
#endif

namespace tessera::dpm {

void apply_rules(engine::Device& device, const Tables& tables, const Patches& patches, const Selection& selection) {
  const engine::TwinRegion region(device, "dpm::rules");
  if (engine::runs_simd_twin(device)) return simd::apply_rules(tables, patches, selection, device.threads());
  portable::apply_rules(
      engine::exec_of(device), views_of(tables), patches,
      {selection.prunes, selection.sampling, view_of(selection.candidates), view_of(selection.count)});
}

bool runs_on_any_thread(const engine::Device& device) {
  return engine::runs_simd_twin(device) && !Kokkos::Tools::profileLibraryLoaded();
}

void list_contenders(engine::Device& device, const Tables& tables, const Patches& components,
                     const Survivors& contenders) {
  const engine::TwinRegion region(device, "dpm::rules");
  portable::apply_rules(engine::exec_of(device), views_of(tables), components, {false, {}, {}, {}}, contenders);
}

void list_survivors([[maybe_unused]] engine::Device& device, [[maybe_unused]] const Tables& tables,
                    [[maybe_unused]] const Patches& components, [[maybe_unused]] std::span<Index> hypotheses) {
#ifdef KOKKOS_ENABLE_CUDA
  tensor::list_survivors(engine::exec_of(device), tables, components, hypotheses);
#endif
}

void grade_hypotheses(engine::Device& device, const Tables& spans, const Patches& components, const Grading& grading) {
  const auto tables = views_of(spans);
  const auto patches = view_of(components.patches);
  const auto thresholds = view_of(grading.thresholds);
  const auto marks = view_of(grading.tile_marks);
  const auto hypotheses = view_of(grading.hypotheses);
  const bool by_columns = grading.marks_in_tile > 1;
  const int grade_count = grading.grades;
  portable::for_each_item(
      device, "dpm::grade", components.strips, KOKKOS_LAMBDA(Index item) {
        const auto strip = portable::strip_of(patches, item);
        const auto& rule = tables.rules[strip.patch.first_rule];
        int grades[strip_rows] = {};
        bool has_survivors = false;
        for (int i = 0; i < strip.rows; ++i) {
          const float score = tables.prefilter_score(rule, strip.patch.level, strip.y + i, strip.x);
          grades[i] =
              thresholds.extent(0) > 0 ? portable::grade_of(score, thresholds) : int{rule.prefilter_threshold < score};
          has_survivors = has_survivors || grades[i] > 0;
        }
        if (!has_survivors) return;
        for (int first = 0, end = 0; first < strip.rows; first = end) {
          while (end < strip.rows && grades[end] == grades[first]) ++end;
          if (grades[first] == 0) continue;
          Kokkos::atomic_add(&hypotheses[Index{rule.model} * grade_count + grades[first]], Index{end - first});
        }
        for (int index = rule.first_term; index < rule.first_term + rule.terms; ++index) {
          const auto& term = tables.terms[index];
          const auto map = tables.map(rule, term, strip.patch.level);
          if (!by_columns) {
            portable::raise_marks<false>(map, term, strip, grades, marks);
          } else if (index > rule.first_term) {
            portable::raise_marks<true>(map, term, strip, grades, marks);
          }
        }
      });
}

void tally_marks(engine::Device& device, const Tables& spans, const Grading& grading, Index first_tile, Index end_tile,
                 std::span<Index> work) {
  const auto tables = views_of(spans);
  const auto marks = view_of(grading.tile_marks);
  const auto sums = view_of(work);
  const int grades = grading.grades;
  const int in_tile = grading.marks_in_tile;
  Kokkos::parallel_for(
      "dpm::tally_marks", engine::Range(engine::exec_of(device), first_tile * in_tile, end_tile * in_tile),
      KOKKOS_LAMBDA(Index mark) {
        const int found = entry_of(mark / in_tile, tables.sheets, &Sheet::first_tile);
        const auto& sheet = tables.sheets[found];
        const auto& bank = tables.banks[found / tables.level_count];
        if (bank.model < 0) return;
        Index responses = Index{bank.planes} * tables.tile_side * tables.tile_side;
        if (in_tile > 1) {
          const Index group = (mark - sheet.first_tile * in_tile) / (sheet.plane_size / (strip_rows * strip_rows));
          responses = group * gathered_planes < bank.planes ? gathered_planes * strip_rows * strip_rows : 0;
        }
        Kokkos::atomic_add(&sums[Index{bank.model} * grades + marks[mark]], responses * bank.size.cells());
      });
}

void trace_placements(engine::Device& device, const Tables& spans, const Tracing& given) {
  const auto tables = views_of(spans);
  const TracingOf<Vector> tracing{view_of(given.candidates), view_of(given.first_rules),
                                  given.first_chain,         given.octaves,
                                  given.max_placements,      view_of(given.placements)};
  portable::for_each_item(
      device, "dpm::trace", std::ssize(given.candidates), KOKKOS_LAMBDA(Index item) { trace(tables, tracing, item); });
}

}  // namespace tessera::dpm
