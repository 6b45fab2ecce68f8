#pragma once

#include "base/cube.hpp"
#include "engine/tiles.hpp"

namespace tessera::hsi {

struct Resources {
  Index host_bytes;
  Index device_bytes;  ///< 0 where the device is the host
  int threads;
  int rank;
  int ranks;
};

/// How a rank's memory is shared among the buffers of the chain.
struct MemoryPlan {
  engine::TilePlan tiles;
  Index chunk_pixels;  ///< widened at a time
  Index output_bytes;  ///< for tiles that wait for the writer
  Index spare_bytes;   ///< device memory left for histograms or VCA's coordinates
  Index host_bytes;    ///< what it takes of the host's memory, besides that
};

/// `tile_lines` is the height that the user asked for, or 0, and `planes` the most values that a pixel's maps hold.
/// Refuses a budget that is too small for the cube.
MemoryPlan plan_memory(const Cube& cube, const Resources& resources, Index tile_lines, Index planes, Index work_rows);

}  // namespace tessera::hsi
