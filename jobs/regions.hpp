#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hsi/regions/score_map.hpp"
#include "io/cubes/subsets.hpp"
#include "jobs/declaration.hpp"

// What the jobs that score pixels share: the table of regions that pass a threshold, and the ROC curve against a truth.
namespace tessera {

struct RegionOptions {
  std::optional<double> threshold{};
  Index min_pixels = 1;
  std::string truth{};

  void declare(Fields& fields);
};

/// /regions, /threshold and /roc, for scores in these `units`. `targets` is the dimension that names the planes, in a
/// job that scores several.
Schema regions_schema(const std::string& units = "1", const std::string& targets = "");

/// The figures that `Regions::finish` gives: regions, threshold and auc.
std::vector<std::string> region_figures();
/// Lines for a job's `describe`. The `units` follow the threshold.
std::string describe_regions(const Json& summary, const std::string& units);

/// The cube that is scored.
struct ScoredCube {
  const io::CubeFile& file;                 ///< as it is used, cut to the window
  io::CubeRequest request{};                ///< needed only with a window
  std::optional<io::PixelWindow> window{};  ///< masks have the size of the whole cube
};

/// A byte for each pixel of the cube as it is used: 1 where the mask FILE[:VARIABLE] is neither 0 nor no-data.
ReadLines open_pixel_mask(const ScoredCube& cube, const std::string& named, const Path& scratch_folder);

///     Regions regions(run, options.regions, {file}, {.kind = hsi::ScoreKind::chi_square});
///     sink.open(strip, ..., regions.watch(run.result.add_maps({score}, tile_lines)), ...);
///     ... the tiles; sink.close();
///     summary.update(regions.finish());
class Regions {
 public:
  /// Draws on the budget, so make it before the tiles are planned. Refuses a bad truth. `cube.file` must outlive it.
  Regions(Run& run, const RegionOptions& options, const ScoredCube& cube, const hsi::Scores& scores);

  /// A writer that also looks at the scores, which are the first `scores.planes` planes of each tile. NaN is no score.
  /// Each rank must write consecutive lines in order, and later ranks later lines, as `deal_lines` has it.
  /// A second call starts afresh.
  WriteLines watch(WriteLines write);
  /// For scores that are chi-square within one cover, once the bands are known.
  void set_degrees_of_freedom(Index count) { map_.degrees_of_freedom = count; }

  /// Collective, after the last tile. Adds the datasets, and returns the summary's `regions`, `threshold` (the
  /// strictest, if each target has its own) and, with a truth, `auc`. Warnings go to the team.
  Json finish();

 private:
  Run& run_;
  RegionOptions options_;
  const io::CubeFile& file_;
  ReadLines truth_;
  hsi::ScoreMap map_;
};

}  // namespace tessera
