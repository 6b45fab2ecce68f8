#pragma once

#include "base/job.hpp"
#include "jobs/unmix/stored_moments.hpp"

namespace tessera {

/// The cubes and results that files, folders and quoted globs stand for, each once, and never `output`.
std::vector<Path> find_scenes(const std::vector<Path>& inputs, const Path& output);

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
