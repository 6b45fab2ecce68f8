#pragma once

#include "base/cube.hpp"
#include "engine/tile_stream.hpp"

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
  engine::StreamPlan stream;
  Index chunk_pixels;  ///< widened at a time
  Index output_bytes;  ///< for tiles that wait for the writer
  Index spare_bytes;   ///< device memory left for histograms or VCA's coordinates
};

/// `tile_lines` is the height that the user asked for, or 0. Refuses a budget that is too small for the cube.
MemoryPlan plan_memory(const Cube& cube, const Resources& resources, Index tile_lines);

}  // namespace tessera::hsi
