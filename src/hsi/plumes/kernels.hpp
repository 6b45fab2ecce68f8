#pragma once

#include <cstdint>
#include <span>

#include "engine/device.hpp"
#include "hsi/kernels/stored_pixels.hpp"

// The kernels of the column-wise matched filter. All arrays lie in device memory, and every call is queued.
namespace tessera::hsi::plumes {

/// A row of values is filled up with zeros to a multiple of this.
constexpr Index row_lanes = 8;

/// A pixel as a row: its bands, then 1. All of it is 0 for a pixel that is left out. So a Gram matrix of rows holds
/// their sums and their count too.
TESSERA_PORTABLE constexpr Index row_width(Index bands) { return round_up(bands + 1, row_lanes); }

/// The lower triangle of a matrix of `side` rows, column after column.
struct Triangle {
  Index side;

  [[nodiscard]] TESSERA_PORTABLE Index size() const { return side * (side + 1) / 2; }
  [[nodiscard]] TESSERA_PORTABLE Index at(Index row, Index column) const {
    return column * (2 * side - column - 1) / 2 + row;
  }
};

/// Some lines of consecutive columns, as (column, line, `row_width`).
struct Rows {
  float* values;
  Index first_column;
  Index columns;
  Index max_lines;  ///< that a column has room for
  Index lines;      ///< that are in use
  Index bands;
};

/// What turns a tile's stored samples into rows.
struct Gathering {
  StoredPixels tile;
  std::span<const float> shifts;           ///< added to each band
  std::span<const std::uint8_t> excluded;  ///< (line, sample) of the tile, not 0 to leave a pixel out; may be empty
  Index first_line;                        ///< in the tile
  Index lines;
};

/// Puts those lines after the ones that `rows` has in use.
void gather(engine::Device& device, const Gathering& gathering, const Rows& rows);

/// Adds the Gram matrices of blocks of columns, each from one of `starts` to the next, to their `Triangle`s.
void add_grams(engine::Device& device, const Rows& rows, std::span<const Index> starts, std::span<double> grams);

/// Sums the blocks of each group, which go from one of `first_blocks` to the next. `grams` begins with `first_block`.
void pool_grams(engine::Device& device, std::span<const double> grams, Index first_block,
                std::span<const Index> first_blocks, std::span<double> pooled);

/// Copies each of the listed pixels that `rows` holds to its own row of `sample`. They are (line, column) pairs, and
/// `first_line` is that of `rows`.
void copy_sample(engine::Device& device, const Rows& rows, Index first_line, std::span<const Index> pixels,
                 std::span<float> sample);

/// The covariance gets this share of its diagonal for its own, as in EMIT's code.
constexpr double shrinkage = 1e-9;
/// A band whose variance the bands before it explain up to this share is dependent on them.
constexpr double min_pivot = 10 * shrinkage;
/// A variance below this share of the squared mean is rounding.
constexpr double min_variance = 1e-12;

/// What solving gives for a group: rows of its means and its weights, then its figures.
enum SolutionRow : Index { means_row, weights_row, figures_row, solution_rows };
enum SolutionFigure : Index { pixels_figure, variance_figure, is_solved_figure };
TESSERA_PORTABLE constexpr Index solution_size(Index bands) { return solution_rows * row_width(bands); }

struct Solving {
  std::span<double> grams;  ///< a `Triangle` for each group, which is overwritten
  std::span<const double> absorption;
  std::span<double> solutions;  ///< zeros, of `solution_size` for each group
  Index first;                  ///< of the groups to solve
  Index step;
};

/// Finds each group's matched filter. A band that is constant or dependent there gets the weight 0. So do all in a
/// group with no more pixels than bands, whose variance is 0.
void solve_filters(engine::Device& device, const Solving& solving);

/// The rows of each group's table, in the units of `Rows`.
enum FilterRow : Index { filter_means, filter_weights, filter_rows };
/// The rows of the table that all groups share. Noise is abs(sqrt(floor + slope x) + offset).
enum BandRow : Index { band_absorption, band_squared_gain, noise_floor, noise_slope, noise_offset, band_rows };

struct Filters {
  std::span<const Index> group_of_column;
  std::span<const float> tables;  ///< (group, `FilterRow`, `row_width`)
  std::span<const float> bands;   ///< (`BandRow`, `row_width`)
  std::span<const float> limits;  ///< for each group, the enhancement above which a pixel is plume, and no background
  std::span<const float> responses;  ///< for each column, the share of its own gas that a pixel of the background shows
  bool divides_by_albedo;
};

/// Leaves out the rows whose enhancement passes the limit.
void leave_out_plumes(engine::Device& device, const Filters& filters, const Rows& rows);

/// Fills (enhancement, sensitivity, uncertainty; line, sample) from `first_line` on, for rows of all columns.
/// `excluded` is as in `Gathering`.
void score(engine::Device& device, const Filters& filters, const Rows& rows, std::span<const std::uint8_t> excluded,
           std::span<float> maps, Index first_line);

/// The twins for a CPU, which call BLAS and LAPACK.
namespace by_lapack {
void add_grams(const Rows& rows, std::span<const Index> starts, std::span<double> grams, int threads);
/// Leaves the groups that have a band to drop.
void solve_filters(const Solving& solving, int threads);
}  // namespace by_lapack

}  // namespace tessera::hsi::plumes
