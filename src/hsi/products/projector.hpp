#pragma once

#include "hsi/products/kernels/project.hpp"
#include "hsi/scene.hpp"

namespace tessera::hsi {

/// What a product computes of each pixel. Each matrix is an affine map: a row for each output, a column for each input,
/// and a last column of constants. The planes are those of `filters`, then of `synthesis`, then any best filter.
struct FilterBank {
  std::vector<Index> bands;  ///< the inputs, in scaled units: positions in the file
  Matrix whitening{};        ///< only the squared length of its outputs matters. With no filters, that is the one plane
  Matrix filters{};
  Matrix synthesis{};  ///< of the filters' outputs
  Score score = Score::linear;
  bool marks_best = false;

  [[nodiscard]] Index planes() const {
    return std::max<Index>(1, filters.rows()) + synthesis.rows() + (marks_best ? 1 : 0);
  }
};

/// Applies a filter bank to the pixels of a scene. It keeps its buffers, so take it from `Context::kept`.
class Projector {
 public:
  /// Selects the bank's bands in the scene.
  void prepare(Scene& scene, FilterBank bank);
  /// Queued.
  void project(Scene& scene, const StoredPixels& pixels, const Planes& planes);

  /// Collective. Prepares, and passes over the scene.
  void write_maps(Scene& scene, const std::string& label, FilterBank bank, const WriteLines& write);

 private:
  void project_chunk(Scene& scene, const Chunk& chunk, const Planes& planes);

  FilterBank bank_;
  std::optional<simd::PackedFilterBank> packed_;
  engine::Buffer<double> whitening_{"products::whitening"};
  engine::Buffer<double> filters_{"products::filters"};
};

}  // namespace tessera::hsi
