#include "hsi/products/kernels/rings.hpp"

#include "engine/exec.hpp"

namespace tessera::hsi {
namespace portable {

/// A team takes a run of pixels, and its threads share the rows of each block of columns.
struct RingScorer {
  using Policy = Kokkos::TeamPolicy<engine::Exec>;
  using Member = Policy::member_type;
  static constexpr int block = Rings::block;

  Rings rings;
  LineRange scored;
  Index first_held;
  int order;
  engine::View<const float***> vectors;
  engine::View<float**> scores;
  engine::View<double***> sums;     ///< (team, column, row)
  engine::View<double***> factors;  ///< likewise

  /// Slides one row of a block's sums, and if the pixel `is_used` takes the columns before the block out of it.
  KOKKOS_FUNCTION void reduce_row(int team, Index line, Index sample, bool starts, bool is_used, int first,
                                  int row) const {
    double entries[block];
    for (int i = 0; i < block; ++i) entries[i] = starts ? 0 : sums(team, first + i, row);
    rings.for_each_change(line, sample, starts, [&](Index top, Index column, Index height, bool joins) {
      for (Index y = top - first_held; y < top - first_held + height; ++y) {
        const double own = joins ? vectors(y, column, row) : -vectors(y, column, row);
        for (int i = 0; i < block; ++i) entries[i] += own * vectors(y, column, first + i);
      }
    });
    for (int i = 0; i < block; ++i) {
      if (row == order - 1) entries[i] = vectors(line - first_held, sample, first + i);
      sums(team, first + i, row) = entries[i];
    }
    if (!is_used) return;
    for (int k = 0; k < first; ++k) {
      const double own = factors(team, k, row);
      for (int i = 0; i < block; ++i) entries[i] -= own * factors(team, k, first + i);
    }
    for (int i = 0; i < block; ++i) factors(team, first + i, row) = entries[i];
  }

  [[nodiscard]] KOKKOS_FUNCTION DiagonalBlock diagonal(int team, int first) const {
    DiagonalBlock factor;
    factor.factor([&](int row, int column) { return factors(team, first + column, first + row); }, first,
                  sums(team, 0, 0), rings.weight());
    return factor;
  }

  KOKKOS_FUNCTION void solve_row(int team, int first, int row) const {
    const auto factor = diagonal(team, first);
    double solved[block];
    for (int i = 0; i < block; ++i) {
      double rest = factors(team, first + i, row);
      for (int k = 0; k < i; ++k) rest -= factor.lower[i][k] * solved[k];
      factors(team, first + i, row) = solved[i] = rest * factor.lower[i][i];
    }
  }

  [[nodiscard]] KOKKOS_FUNCTION float score(int team) const {
    const int first = order - block;
    const auto last = diagonal(team, first);
    double squares = 0;
    for (int k = 1; k < first; ++k) squares += factors(team, k, order - 1) * factors(team, k, order - 1);
    for (int i = 0; i < block - 1; ++i) {
      if (first + i > 0) squares += last.lower[block - 1][i] * last.lower[block - 1][i];
    }
    return static_cast<float>((rings.weight() - 1) * squares);
  }

  KOKKOS_FUNCTION void score_pixel(const Member& member, Index line, Index sample, bool starts) const {
    const int team = member.league_rank();
    const bool is_used = vectors(line - first_held, sample, 0) != 0;
    for (int first = 0; first < order; first += block) {
      Kokkos::parallel_for(Kokkos::TeamThreadRange(member, first, order),
                           [&](int row) { reduce_row(team, line, sample, starts, is_used, first, row); });
      member.team_barrier();
      if (!is_used) continue;
      Kokkos::parallel_for(Kokkos::TeamThreadRange(member, first + block, order),
                           [&](int row) { solve_row(team, first, row); });
      member.team_barrier();
    }
    if (member.team_rank() == 0) scores(line - scored.first, sample) = is_used ? score(team) : NAN;
    member.team_barrier();
  }

  KOKKOS_FUNCTION void operator()(const Member& member) const {
    const Index per_line = rings.runs_per_line();
    for (Index run = member.league_rank(); run < scored.count * per_line; run += member.league_size()) {
      const Index start = rings.run_start(run % per_line);
      for (Index sample = start, end = rings.run_start(run % per_line + 1); sample < end; ++sample)
        score_pixel(member, scored.first + run / per_line, sample, sample == start);
    }
  }
};

}  // namespace portable

void score_rings(engine::Device& device, const RingTile& tile) {
  const engine::TwinRegion region(device, "products::score_rings");
  if (engine::runs_simd_twin(device)) return simd::score_rings(tile, device.threads());
  const auto& rings = tile.rings;
  const Index order = rings.order();
  const auto held = rings.with_halo(tile.scored);
  const Index teams =
      std::min(tile.scored.count * rings.runs_per_line(), std::ssize(tile.workspace) / ring_workspace_size(rings));
  const portable::RingScorer scorer{
      rings,
      tile.scored,
      held.first,
      static_cast<int>(order),
      engine::View<const float***>(tile.vectors.data(), held.count, rings.samples, order),
      engine::View<float**>(tile.scores.data(), tile.scored.count, rings.samples),
      engine::View<double***>(tile.workspace.data(), teams, order, order),
      engine::View<double***>(tile.workspace.data() + teams * order * order, teams, order, order)};
  Kokkos::parallel_for("products::score_rings",
                       portable::RingScorer::Policy(engine::exec_of(device), static_cast<int>(teams), Kokkos::AUTO),
                       scorer);
}

}  // namespace tessera::hsi
