#pragma once

#include <optional>
#include <vector>

#include "hsi/plumes/kernels.hpp"
#include "hsi/plumes/spectra.hpp"
#include "hsi/products/background.hpp"
#include "hsi/scene.hpp"

namespace tessera::hsi::plumes {

struct FilterSettings {
  Index pool_columns = 1;
  Index iterations = 0;  ///< times that the filters are made again, without the plumes that they found
  bool albedo = false;
};

/// The matched filter of each column of a swath, or of each group of columns. It keeps its buffers from cube to cube,
/// so take it from `Context::kept`. Calls are collective, and come in the order given here.
class ColumnFilter {
 public:
  explicit ColumnFilter(engine::Context& context) : context_(context) {}

  /// Draws the memory for at most so many `bands`, before the scene takes the rest. If the moments of all columns do
  /// not fit, the cube is read once for each part that does.
  void plan(const CubeLayout& layout, Index bands, const FilterSettings& settings, bool estimates_noise);

  /// The pass for `Scene::screen`. `absorption` is per ppm m, for each of `bands`. `excluded` may be null; it gives a
  /// byte for each pixel, which is not 0 to keep the pixel out of the background.
  void measure(Scene& scene, const std::vector<Index>& bands, std::vector<double> absorption, ReadLines excluded);
  /// Makes the filters, in any further passes that this takes. Refuses a cube in which no group has enough pixels.
  void fit(Scene& scene);

  /// From the sample that `plan` was asked for, in the units of the cube's values.
  std::optional<std::vector<BandNoiseModel>> estimated_noise();
  /// Of the background in each band.
  [[nodiscard]] std::vector<double> mean_radiance() const;
  /// The median of the groups' standard deviations of the enhancement, in ppm m.
  [[nodiscard]] double background_deviation() const;
  /// Positions in the file of the bands that are constant or dependent in any group, and have no weight there.
  [[nodiscard]] std::vector<Index> dependent_bands() const;
  /// The columns that have too few pixels for a filter of their own, and so use the nearest one. Not those with none.
  [[nodiscard]] std::vector<Index> borrowing_columns() const;

  /// Writes the enhancement, the sensitivity and the uncertainty.
  void write_maps(Scene& scene, const std::vector<BandNoiseModel>& noise, const WriteLines& write);

  Index passes = 0;  ///< over the cube, so far

 private:
  /// Consecutive groups whose moments are held together.
  struct Part {
    Index first;
    Index end;
  };

  void divide_columns(Index lines, Index samples, Index bands);
  void choose_sample(Index lines, Index bands);
  /// The mask of a tile, in device memory; empty if there is none.
  std::span<const std::uint8_t> excluded_in(engine::Device& device, LineRange lines, Index pixels);
  void add_up(Scene& scene, Part part, bool leaves_out_plumes);
  void solve(Scene& scene, Part part);
  void share_filters();
  [[nodiscard]] Filters filters() const;
  [[nodiscard]] Index groups() const { return std::ssize(first_blocks_) - 1; }
  [[nodiscard]] Index first_column(Index group) const { return block_starts_[first_blocks_[group]]; }
  [[nodiscard]] std::span<const double> solution(Index group, SolutionRow row) const;
  [[nodiscard]] bool has_filter(Index group) const { return solution(group, figures_row)[variance_figure] > 0; }

  engine::Context& context_;
  FilterSettings settings_;
  engine::Lease host_memory_;
  engine::Lease device_memory_;
  /// A group's moments are added up in blocks of a few columns, so that a wide group still keeps all cores busy.
  std::vector<Index> block_starts_;  ///< columns; this and the next end with the count
  std::vector<Index> first_blocks_;  ///< of each group
  std::vector<Part> parts_;
  Index batch_lines_ = 0;      ///< that are gathered for one product
  Index groups_in_slice_ = 0;  ///< that ranks add up, and solve, at a time
  Index sampled_groups_ = 0;

  std::vector<Index> bands_;
  std::vector<double> gains_;  ///< a band's value is its value in a row times this
  ReadLines excluded_;
  std::vector<double> solutions_;  ///< of `solution_size` for each group

  engine::Buffer<Index> device_block_starts_{"plumes::block_starts"};
  engine::Buffer<Index> device_first_blocks_{"plumes::first_blocks"};
  engine::Buffer<Index> group_of_column_{"plumes::group_of_column"};
  engine::Buffer<Index> sampled_pixels_{"plumes::sampled_pixels"};
  engine::Buffer<std::uint8_t> excluded_tile_{"plumes::excluded"};
  engine::Buffer<double> absorption_{"plumes::absorption"};
  engine::Buffer<double> grams_{"plumes::grams"};
  engine::Buffer<double> slice_{"plumes::slice"};
  engine::Buffer<double> device_solutions_{"plumes::solutions"};
  engine::Buffer<float> shifts_{"plumes::shifts"};
  engine::Buffer<float> rows_{"plumes::rows"};
  engine::Buffer<float> sample_{"plumes::sample"};
  engine::Buffer<float> tables_{"plumes::filters"};
  engine::Buffer<float> band_table_{"plumes::bands"};
  engine::Buffer<float> limits_{"plumes::limits"};
  engine::Buffer<float> responses_{"plumes::responses"};
};

}  // namespace tessera::hsi::plumes
