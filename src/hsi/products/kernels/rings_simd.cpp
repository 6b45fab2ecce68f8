#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

#include "hsi/products/kernels/rings.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hsi/products/kernels/rings_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessera::hsi::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Doubles = hn::CappedTag<double, 8>;
constexpr Index lanes = hn::MaxLanes(Doubles());
constexpr Index block = Rings::block;
/// A block of columns by a panel of rows fills the registers.
constexpr Index packs = lanes >= 4 ? 3 : 4;
constexpr Index panel = packs * lanes;
using Tile = hn::Vec<Doubles>[block][packs];

/// Adds `count` products of a panel's rows with a block's, or subtracts them. Both lie a panel apart.
template <bool Adds>
HWY_INLINE void accumulate(Tile& tile, const double* rows, const double* columns, Index count) {
  const Doubles d;
  for (const double* const end = rows + count * panel; rows < end; rows += panel, columns += panel) {
    hn::Vec<Doubles> own[packs];
#pragma GCC unroll 4
    for (Index p = 0; p < packs; ++p) own[p] = hn::LoadU(d, rows + p * lanes);
#pragma GCC unroll 4
    for (Index i = 0; i < block; ++i) {
      const auto factor = hn::Set(d, columns[i]);
#pragma GCC unroll 4
      for (Index p = 0; p < packs; ++p)
        tile[i][p] = Adds ? hn::MulAdd(factor, own[p], tile[i][p]) : hn::NegMulAdd(factor, own[p], tile[i][p]);
    }
  }
}

HWY_INLINE void store(const Tile& tile, double* to) {
#pragma GCC unroll 16
  for (Index i = 0; i < block * packs; ++i) hn::StoreU(tile[i / packs][i % packs], Doubles(), to + i * lanes);
}

/// One thread's sliding sums and their factor, as (panel, column, row of the panel). Rows of zeros fill up the first
/// panel, where they cost least.
class SlidingRing {
 public:
  SlidingRing(const RingTile& tile, double* workspace)
      : tile_(tile),
        first_held_(tile.rings.with_halo(tile.scored).first),
        order_(tile.rings.order()),
        size_(round_up(order_, panel)),
        pad_(size_ - order_),
        capacity_(tile.rings.outer + tile.rings.inner),
        sums_(workspace),
        factor_(sums_ + start_of(size_)),
        changes_(factor_ + start_of(size_)),
        diagonal_(size_ / block) {
    std::fill_n(changes_, 2 * capacity_ * size_, 0.0);
  }

  void score_run(Index line, Index start, Index end) {
    std::fill(sums_, factor_, 0.0);
    for (Index sample = start; sample < end; ++sample) {
      tile_.rings.for_each_change(line, sample, sample == start,
                                  [&](Index top, Index column, Index height, bool joins)
                                      HWY_ATTR { gather(top, column, height, joins ? 0 : 1); });
      const float* const pixel = vector_at(line, sample);
      const bool is_used = pixel[0] != 0;
      double* const last_row = sums_ + start_of(size_ - panel) + pad_ * panel + panel - 1;
      for (Index k = 0; k < order_; ++k) last_row[k * panel] = pixel[k];
      sweep(is_used);
      tile_.scores[(line - tile_.scored.first) * tile_.rings.samples + sample] = is_used ? score() : NAN;
    }
  }

 private:
  /// Of the panel that begins at this row. Each has the columns up to its last row.
  static Index start_of(Index top) { return top * (top + panel) / 2; }

  [[nodiscard]] const float* vector_at(Index line, Index sample) const {
    return &tile_.vectors[((line - first_held_) * tile_.rings.samples + sample) * order_];
  }

  /// A row of the first of the pixels that join, on side 0, or leave.
  [[nodiscard]] double* changes_at(Index row, Index side) const {
    return changes_ + (row / panel * 2 + side) * capacity_ * panel + row % panel;
  }

  void gather(Index top, Index sample, Index height, Index side) {
    if (pending_[side] + height > capacity_) sweep(false);
    for (Index line = top; line < top + height; ++line, ++pending_[side]) {
      const float* from = vector_at(line, sample);
      double* to = changes_at(0, side) + pending_[side] * panel;
      std::copy_n(from, panel - pad_, to + pad_);
      from += panel - pad_;
      for (Index row = panel; row < size_; row += panel, from += panel) {
        to += 2 * capacity_ * panel;
        for (Index i = 0; i < panel; ++i) to[i] = from[i];
      }
    }
  }

  /// Applies the pending changes to each tile of the sums, and factors it while it is in the registers.
  HWY_NOINLINE void sweep(bool factors) {
    const Doubles d;
    for (Index top = 0; top < size_; top += panel) {
      for (Index first = pad_; first < top + panel; first += block) {
        double* const sums = sums_ + start_of(top) + first * panel;
        Tile tile;
#pragma GCC unroll 16
        for (Index i = 0; i < block * packs; ++i) tile[i / packs][i % packs] = hn::LoadU(d, sums + i * lanes);
        accumulate<true>(tile, changes_at(top, 0), changes_at(first, 0), pending_[0]);
        accumulate<false>(tile, changes_at(top, 1), changes_at(first, 1), pending_[1]);
        store(tile, sums);
        if (!factors) continue;

        double* const rows = factor_ + start_of(top);
        const double* const columns = factor_ + start_of(first / panel * panel) + first % panel;
        accumulate<false>(tile, rows + pad_ * panel, columns + pad_ * panel, first - pad_);
        store(tile, rows + first * panel);
        solve(rows + first * panel, top, first);
      }
    }
    pending_ = {};
  }

  /// Divides a tile by its block of the diagonal, which is factored first if the tile holds it.
  HWY_NOINLINE void solve(double* tile, Index top, Index first) {
    const Doubles d;
    auto& diagonal = diagonal_[first / block];
    if (first >= top) {
      diagonal.factor([&](int row, int column) { return tile[column * panel + first - top + row]; }, first - pad_,
                      sums_[pad_ * panel + pad_], tile_.rings.weight());
    }
    for (Index row = 0; row < panel; row += lanes) {
      hn::Vec<Doubles> solved[block];
      for (Index i = 0; i < block; ++i) {
        auto rest = hn::LoadU(d, tile + i * panel + row);
        for (Index k = 0; k < i; ++k) rest = hn::NegMulAdd(hn::Set(d, diagonal.lower[i][k]), solved[k], rest);
        solved[i] = rest * hn::Set(d, diagonal.lower[i][i]);
        hn::StoreU(solved[i], d, tile + i * panel + row);
      }
    }
  }

  [[nodiscard]] float score() const {
    const double* const last_row = factor_ + start_of(size_ - panel) + panel - 1;
    double squares = 0;
    for (Index k = pad_ + 1; k < size_ - 1; ++k) squares += last_row[k * panel] * last_row[k * panel];
    return static_cast<float>((tile_.rings.weight() - 1) * squares);
  }

  const RingTile& tile_;
  Index first_held_;
  Index order_;
  Index size_;
  Index pad_;
  Index capacity_;  ///< of each side of the changes
  double* sums_;
  double* factor_;
  double* changes_;  ///< (panel, side, pixel, row of the panel)
  std::array<Index, 2> pending_{};
  std::vector<DiagonalBlock> diagonal_;
};

}  // namespace

void score_ring_runs(const RingTile& tile, double* workspace, std::atomic<Index>& next_run) {
  SlidingRing ring(tile, workspace);
  const Index per_line = tile.rings.runs_per_line();
  for (Index run = next_run++; run < tile.scored.count * per_line; run = next_run++) {
    ring.score_run(tile.scored.first + run / per_line, tile.rings.run_start(run % per_line),
                   tile.rings.run_start(run % per_line + 1));
  }
}

}  // namespace tessera::hsi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::hsi::simd {

HWY_EXPORT(score_ring_runs);

void score_rings(const RingTile& tile, int threads) {
  const Index size = ring_workspace_size(tile.rings);
  const Index workers = std::min<Index>(threads, std::ssize(tile.workspace) / size);
  std::atomic<Index> next_run = 0;
#pragma omp parallel for num_threads(threads) schedule(static, 1)
  for (Index worker = 0; worker < workers; ++worker) {
    HWY_DYNAMIC_DISPATCH(score_ring_runs)(tile, &tile.workspace[worker * size], next_run);
  }
}

}  // namespace tessera::hsi::simd
#endif
