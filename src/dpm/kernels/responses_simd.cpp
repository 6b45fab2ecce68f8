#include <algorithm>
#include <array>
#include <utility>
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

/// The rows of cells under a tile.
struct Rows {
  const float* const* starts;
  const float* padding;  ///< the start of those that lie above or below the level
};

/// Adds the products with `run` columns of a filter. A feature is loaded once for all the positions that it serves.
template <int run>
HWY_INLINE void add_columns(Sums& sums, Rows rows, Index offset, const float* weights, Extent size) {
  const Floats tag;
  for (int v = 0; v < size.rows; ++v, weights += Index{size.columns} * cell_features) {
    // Padding is zero but for its last feature.
    bool is_padding = true;
    for (int row = 0; row < rows_at_once; ++row) is_padding = is_padding && rows.starts[v + row] == rows.padding;
#pragma GCC unroll 1
    for (Index k = offset + (is_padding ? cell_features - lanes : 0); k < offset + cell_features; k += lanes) {
      hn::Vec<Floats> held[run];
#pragma GCC unroll 8
      for (Index u = 0; u < run; ++u) held[u] = hn::Load(tag, weights + u * cell_features + k);
#pragma GCC unroll 4
      for (int row = 0; row < rows_at_once; ++row) {
        const float* cells = rows.starts[v + row] + k;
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
HWY_NOINLINE void correlate(Rows rows, const float* weights, Extent size, int first_column, float* scores,
                            Index pitch) {
  const hn::FixedTag<float, side> quad;
  for (int first_row = 0; first_row < side; first_row += rows_at_once) {
    Sums sums;
#pragma GCC unroll 16
    for (int i = 0; i < rows_at_once * side; ++i) sums[i / side][i % side] = hn::Zero(Floats());
    add_columns<run>(sums, {rows.starts + first_row, rows.padding}, Index{first_column} * cell_features, weights, size);
#pragma GCC unroll 4
    for (int row = 0; row < rows_at_once; ++row, scores += pitch) {
      const auto totals = sum_each(Floats(), sums[row][0], sums[row][1], sums[row][2], sums[row][3]);
      hn::StoreU(first_column == 0 ? totals : totals + hn::LoadU(quad, scores), quad, scores);
    }
  }
}

void correlate_tile(Rows rows, const float* weights, Extent size, float* scores, Index pitch) {
  static constexpr std::array by_run = {correlate<1>, correlate<2>, correlate<3>,
                                        correlate<4>, correlate<5>, correlate<6>};
  static_assert(by_run.size() == longest_run);
  for (int column = 0, runs = static_cast<int>(divide_up(size.columns, longest_run)); runs > 0; --runs) {
    const int run = (size.columns - column) / runs;
    by_run[run - 1](rows, weights, size, column, scores, pitch);
    column += run;
  }
}

/// Finds the rows under a tile: in place, or copied where they reach into the padding at a side.
class TileRows {
 public:
  TileRows() {
    std::fill_n(padding_.get(), row_floats, 0.0F);
    for (int cell = 0; cell < max_cells; ++cell) padding_[cell * cell_features + truncation_feature] = 1;
  }

  Rows at(const float* features, const Level& level, int top, int left, Extent filter) {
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
    return {rows_.data(), padding_.get()};
  }

 private:
  static constexpr int max_cells = side + max_filter_side - 1;
  static constexpr std::size_t row_floats = std::size_t{max_cells} * cell_features;

  std::array<const float*, max_cells> rows_{};
  hwy::AlignedFreeUniquePtr<float[]> padding_ = hwy::AllocateAligned<float>(row_floats);
  hwy::AlignedFreeUniquePtr<float[]> copies_ = hwy::AllocateAligned<float>(row_floats * max_cells);
};

/// One tile of every bank in turn, while its features are in the cache. Banks of one size share its rows.
void compute_tile(const Responses& job, int level, int row, int column) {
  thread_local TileRows finder;
  const auto& tables = job.tables;
  Rows rows{};
  Extent size_of_rows;
  for (int index = job.first_bank; index < job.end_bank; ++index) {
    const auto& sheet = tables.sheet(index, level);
    if (row * side >= sheet.rows || column * side >= sheet.pitch) continue;
    const Index tile = sheet.first_tile + Index{row} * (sheet.pitch / side) + column;
    if (!job.tile_marks.empty() && job.tile_marks[tile] == 0) continue;
    const auto& bank = tables.banks[index];
    if (std::exchange(size_of_rows, bank.size) != bank.size) {
      rows = finder.at(job.features.data(), tables.levels[level], sheet.top + row * side, sheet.left + column * side,
                       bank.size);
    }
    correlate_tile(rows, job.weights.data() + bank.first_weight, bank.size,
                   tables.scores.data() + sheet.first_score + (Index{row} * sheet.pitch + column) * side, sheet.pitch);
  }
}

void compute_block(const Responses& job, int level, Extent first_tile, Extent end_tile) {
  for (int row = first_tile.rows; row < end_tile.rows; ++row) {
    for (int column = first_tile.columns; column < end_tile.columns; ++column) compute_tile(job, level, row, column);
  }
}

}  // namespace tessera::dpm::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::dpm::simd {

HWY_EXPORT(compute_block);

void compute_responses(const Responses& job, int threads) {
  constexpr Extent block{.rows = 2, .columns = 16};
  struct Task {
    int level;
    Extent first_tile;
    Extent end_tile;
  };
  std::vector<Task> tasks;
  for (int level = 0; level < job.tables.level_count; ++level) {
    Extent tiles;
    for (int bank = job.first_bank; bank < job.end_bank; ++bank) {
      const auto& sheet = job.tables.sheet(bank, level);
      tiles = {std::max(tiles.rows, static_cast<int>(divide_up(sheet.rows, host_tile.side))),
               std::max(tiles.columns, sheet.pitch / host_tile.side)};
    }
    for (int row = 0; row < tiles.rows; row += block.rows) {
      for (int column = 0; column < tiles.columns; column += block.columns) {
        tasks.push_back({level,
                         {row, column},
                         {std::min(row + block.rows, tiles.rows), std::min(column + block.columns, tiles.columns)}});
      }
    }
  }
#pragma omp parallel for num_threads(threads) schedule(dynamic)
  for (const auto& task : tasks) HWY_DYNAMIC_DISPATCH(compute_block)(job, task.level, task.first_tile, task.end_tile);
}

}  // namespace tessera::dpm::simd
#endif
