#pragma once

#include <optional>
#include <vector>

#include "base/georeference.hpp"
#include "hsi/scene.hpp"

namespace tessera::hsi {

/// Of the pixels that have fractions. Single precision, as in the maps, hides the order in which sums were added.
struct SceneCover {
  std::vector<double> means;
  std::vector<double> areas_m2;  ///< NaN unless the cube is georeferenced, in a known unit
  double squared_residuals = 0;  ///< their sum, in double precision
  Index pixels = 0;
};

/// Adds up maps of fractions on the device, as they are made. It keeps its buffers from cube to cube.
class CoverSums {
 public:
  /// Collective. As `Scene::write_maps`, for planes that start with so many `fractions` and then a residual.
  SceneCover write_maps(Scene& scene, const std::string& label, Index fractions, Index planes,
                        const std::optional<Georeference>& place, const WriteLines& write,
                        const std::function<void(const Chunk&, const Maps&)>& fill);
  /// Likewise, as `Scene::write_maps_of_stored`.
  SceneCover write_maps_of_stored(Scene& scene, const std::string& label, Index fractions, Index planes,
                                  const std::optional<Georeference>& place, const WriteLines& write,
                                  const std::function<void(const StoredPixels&, const Maps&)>& fill);

 private:
  engine::Buffer<double> sums_{"hsi::cover_sums"};
  engine::Buffer<double> areas_{"hsi::pixel_areas"};
};

}  // namespace tessera::hsi
