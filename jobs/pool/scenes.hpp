#pragma once

#include "jobs/unmix/findings.hpp"
#include "jobs/unmix/stored_moments.hpp"

namespace tessera {

struct PoolOptions {
  enum class Preference { cover, extremes };

  std::optional<Index> endmembers;
  Preference preference = Preference::cover;
  std::string grid;
  CubeOptions cube;
  hsi::AnalysisSettings analysis;
  EndmemberOptions finding;

  void declare(Fields& fields) {
    fields.add("endmembers", endmembers, "Find so many materials for the whole archive",
               {.min = 1, .max = hsi::max_endmembers});
    fields.choice("prefer", preference,
                  "Choose the materials that explain the most ground (cover), or the most unlike, however rare "
                  "(extremes)",
                  {.words = {"cover", "extremes"}});
    fields.add("grid", grid,
               "Bring all scenes to the wavelengths of this cube, result or list. Default: they must have the same",
               {.takes_file = true});
    cube.declare_input(fields);
    declare_analysis(fields, analysis);
    finding.declare(fields);
  }
};

struct FoundScenes {
  std::vector<Path> paths;
  std::vector<std::string> warnings;
};

/// The cubes and results that files, folders and quoted globs stand for, each once, and never `output`. A campaign's
/// folder stands for its current results.
FoundScenes find_scenes(const std::vector<Path>& inputs, const Path& output);

struct PooledScene : SceneMoments {
  Path source;        ///< the cube, even if a result was read
  std::string part;   ///< of that cube: its variable, window and mask
  Matrix extremes{};  ///< (pixel, band used); none unless endmembers are sought
  /// If set, the cube at `grid.name` is yet to be measured, and is to be read so.
  std::optional<CubeInput> unmeasured{};
};

/// What a result holds, or else which cube to measure. Any thread may call it.
PooledScene read_scene(const Path& path, const Task& task, const PoolOptions& options);

/// Measures the cube of a scene that was read from `path`, on this rank alone.
void measure_scene(Run& run, const PoolOptions& options, const Path& path, PooledScene& scene);

/// The bands that `--grid` names, as a cube with no pixels.
Cube read_grid(const io::SpectraSource& source);

/// Resamples a measured scene's moments and extremes, unless it is on that grid.
void bring_to_grid(const Cube& grid, PooledScene& scene);

/// Opens a cube on the context's scene, which must be alone.
hsi::Scene& open_alone(Run& run, const Cube& cube);

}  // namespace tessera
