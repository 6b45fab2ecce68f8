#pragma once

#include "base/job.hpp"
#include "jobs/unmix/stored_moments.hpp"

namespace tessera {

struct FoundScenes {
  std::vector<Path> paths;
  std::vector<std::string> warnings;
};

/// The cubes and results that files, folders and quoted globs stand for, each once, and never `output`. A campaign's
/// folder stands for its current results.
FoundScenes find_scenes(const std::vector<Path>& inputs, const Path& output);

struct PooledScene : SceneMoments {
  Path source;       ///< the cube, even if a result was read
  std::string part;  ///< of that cube: its variable, window and mask
  Matrix extremes;   ///< (pixel, band used); none unless endmembers are sought
};

/// Reads scenes on one rank, and starts the device only when it meets a cube.
class SceneReader {
 public:
  explicit SceneReader(const Placement& placement) : alone_(placement) {}

  PooledScene read(const Path& path, const Task& task, const hsi::Context& context);
  hsi::Unmixer& unmixer();

 private:
  PooledScene read_cube(const Path& path, const Parameters& own, const Task& task, const hsi::Context& context);

  Team alone_;
  std::optional<hsi::Unmixer> unmixer_;
};

}  // namespace tessera
