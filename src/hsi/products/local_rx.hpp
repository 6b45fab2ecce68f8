#pragma once

#include "hsi/products/background.hpp"
#include "hsi/products/kernels/rings.hpp"
#include "hsi/products/projector.hpp"

namespace tessera::hsi {

/// RX against the ring of pixels between two square windows. It keeps its buffers, so take it from `Context::kept`.
class LocalRx {
 public:
  /// What a task has drawn from its budget.
  struct Plan {
    Rings rings;
    Index tile_lines;
    Index runs_in_progress;
    engine::Lease host;
    engine::Lease device;
  };

  explicit LocalRx(engine::Context& context) : tiles_(context), sink_(context.device()) {}

  /// Collective. Goes before the scene is opened, which must then have tiles of at most the plan's `tile_lines`.
  static Plan plan(engine::Context& context, const CubeLayout& layout, Index inner, Index outer,
                   std::optional<Index> tile_lines);

  /// Collective. Reads each of the scene's tiles again, with its halo. Drops the background's dependent bands.
  void write_map(Scene& scene, Background& background, const Plan& plan, const WriteLines& write);

 private:
  engine::Tiles tiles_;
  engine::TileSink sink_;
  engine::Buffer<float> vectors_{"products::ring_vectors"};
  engine::Buffer<double> workspace_{"products::ring_workspace"};
};

}  // namespace tessera::hsi
