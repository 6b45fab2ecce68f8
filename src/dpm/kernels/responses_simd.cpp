#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "dpm/kernels/responses.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dpm/kernels/responses_simd.cpp"
#include <hwy/aligned_allocator.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// The lanes hold a cell's features, not neighbouring positions or several filters. So loads are aligned, and a tile can
// be as small as 4 x 4 positions of one filter, which lets pruning skip nearly all that it rejects.
HWY_BEFORE_NAMESPACE();
namespace tessera::dpm::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

#include "dpm/kernels/lane_sums.inl"

using Floats = hn::CappedTag<float, 16>;
constexpr int lanes = static_cast<int>(hn::MaxLanes(Floats()));
constexpr int side = host_tile.side;
/// These sums, the weights of a run of cells and one vector of features fill the registers.
constexpr int rows_at_once = lanes == 16 ? 4 : 2;
constexpr int longest_run = 6;
using Sums = hn::Vec<Floats>[rows_at_once][side];

/// Adds the products with `run` columns of a filter. A feature is loaded once for all the positions that it serves.
template <int run>
HWY_INLINE void add_columns(Sums& sums, const float* const* rows, Index offset, const float* weights, Extent size) {
  const Floats tag;
  for (int v = 0; v < size.rows; ++v, weights += Index{size.columns} * cell_features) {
#pragma GCC unroll 1
    for (Index k = offset; k < offset + cell_features; k += lanes) {
      hn::Vec<Floats> held[run];
#pragma GCC unroll 8
      for (Index u = 0; u < run; ++u) held[u] = hn::Load(tag, weights + u * cell_features + k);
#pragma GCC unroll 4
      for (int row = 0; row < rows_at_once; ++row) {
        const float* cells = rows[v + row] + k;
#pragma GCC unroll 16
        for (Index cell = 0; cell < run + side - 1; ++cell) {
          const auto features = hn::Load(tag, cells + cell * cell_features);
#pragma GCC unroll 4
          for (int x = 0; x < side; ++x) {
            if (cell >= x && cell - x < run) sums[row][x] = hn::MulAdd(features, held[cell - x], sums[row][x]);
          }
        }
      }
    }
  }
}

/// Writes, or adds to, the responses of `run` columns from `first_column`.
template <int run>
HWY_NOINLINE void correlate(const float* const* rows, const float* weights, Extent size, int first_column,
                            float* scores, Index pitch) {
  const hn::FixedTag<float, side> quad;
  for (int first_row = 0; first_row < side; first_row += rows_at_once) {
    Sums sums;
#pragma GCC unroll 16
    for (int i = 0; i < rows_at_once * side; ++i) sums[i / side][i % side] = hn::Zero(Floats());
    add_columns<run>(sums, rows + first_row, Index{first_column} * cell_features, weights, size);
#pragma GCC unroll 4
    for (int row = 0; row < rows_at_once; ++row, scores += pitch) {
      const auto totals = sum_each(Floats(), sums[row][0], sums[row][1], sums[row][2], sums[row][3]);
      hn::StoreU(first_column == 0 ? totals : totals + hn::LoadU(quad, scores), quad, scores);
    }
  }
}

void correlate_tile(const float* const* rows, const float* weights, Extent size, float* scores, Index pitch) {
  static constexpr std::array by_run = {correlate<1>, correlate<2>, correlate<3>,
                                        correlate<4>, correlate<5>, correlate<6>};
  static_assert(by_run.size() == longest_run);
  for (int column = 0, runs = static_cast<int>(divide_up(size.columns, longest_run)); runs > 0; --runs) {
    const int run = (size.columns - column) / runs;
    by_run[run - 1](rows, weights, size, column, scores, pitch);
    column += run;
  }
}

/// The rows of cells under a tile: in place, or copied where they reach into the padding at a side.
class TileRows {
 public:
  TileRows() {
    std::fill_n(padding_.get(), row_floats, 0.0F);
    for (int cell = 0; cell < max_cells; ++cell) padding_[cell * cell_features + truncation_feature] = 1;
  }

  const float* const* at(const float* features, const Level& level, int top, int left, Extent filter) {
    const int cells = side + filter.columns - 1;
    const bool inside = left >= 0 && left + cells <= level.columns;
    float* copy = copies_.get();
    for (int row = 0; row < side + filter.rows - 1; ++row) {
      if (top + row < 0 || top + row >= level.rows) {
        rows_[row] = padding_.get();
        continue;
      }
      const float* line = features + (level.first_cell + Index{top + row} * level.columns) * cell_features;
      rows_[row] = inside ? line + Index{left} * cell_features : copy;
      if (inside) continue;
      for (Index x = left; x < left + cells; ++x, copy += cell_features) {
        const float* cell = x >= 0 && x < level.columns ? line + x * cell_features : padding_.get();
        for (int k = 0; k < cell_features; k += lanes) hn::Store(hn::Load(Floats(), cell + k), Floats(), copy + k);
      }
    }
    return rows_.data();
  }

 private:
  static constexpr int max_cells = side + max_filter_side - 1;
  static constexpr std::size_t row_floats = std::size_t{max_cells} * cell_features;

  std::array<const float*, max_cells> rows_{};
  hwy::AlignedFreeUniquePtr<float[]> padding_ = hwy::AllocateAligned<float>(row_floats);
  hwy::AlignedFreeUniquePtr<float[]> copies_ = hwy::AllocateAligned<float>(row_floats * max_cells);
};

/// The same tiles of every bank in turn, while their features are in the cache.
void compute_block(const Responses& job, int level, Extent first_tile, Extent tiles) {
  thread_local TileRows rows;
  const auto& tables = job.tables;
  for (int index = job.first_bank; index < job.end_bank; ++index) {
    const auto& bank = tables.banks[index];
    const auto& sheet = tables.sheet(index, level);
    const int across = sheet.pitch / side;
    for (int row = first_tile.rows; row < first_tile.rows + tiles.rows && row * side < sheet.rows; ++row) {
      for (int column = first_tile.columns; column < std::min(first_tile.columns + tiles.columns, across); ++column) {
        if (!job.tile_marks.empty() && job.tile_marks[sheet.first_tile + Index{row} * across + column] == 0) continue;
        correlate_tile(rows.at(job.features.data(), tables.levels[level], sheet.top + row * side,
                               sheet.left + column * side, bank.size),
                       job.weights.data() + bank.first_weight, bank.size,
                       tables.scores.data() + sheet.first_score + (Index{row} * sheet.pitch + column) * side,
                       sheet.pitch);
      }
    }
  }
}

}  // namespace tessera::dpm::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::dpm::simd {

HWY_EXPORT(compute_block);

void compute_responses(const Responses& job, int threads) {
  constexpr Extent block{.rows = 2, .columns = 16};
  std::vector<std::pair<int, Extent>> blocks;
  for (int level = 0; level < job.tables.level_count; ++level) {
    Extent largest;
    for (int bank = job.first_bank; bank < job.end_bank; ++bank) {
      const auto& sheet = job.tables.sheet(bank, level);
      largest = {std::max(largest.rows, sheet.rows), std::max(largest.columns, sheet.columns)};
    }
    for (int row = 0; row * host_tile.side < largest.rows; row += block.rows) {
      for (int column = 0; column * host_tile.side < largest.columns; column += block.columns) {
        blocks.push_back({level, {row, column}});
      }
    }
  }
#pragma omp parallel for num_threads(threads) schedule(dynamic)
  for (const auto& task : blocks) HWY_DYNAMIC_DISPATCH(compute_block)(job, task.first, task.second, block);
}

}  // namespace tessera::dpm::simd
#endif
