#pragma once

#include <optional>
#include <vector>

#include "hsi/kernels/extremes.hpp"
#include "hsi/scene.hpp"
#include "hsi/subspace.hpp"

namespace tessera::hsi {

/// The coordinates of all the team's pixels in VCA's subspace. A rank's first tiles stay on the device; those that do
/// not fit go to a scratch file. All calls are collective.
class ProjectedPixels {
 public:
  explicit ProjectedPixels(Scene& scene) : scene_(scene), spill_stream_(scene.context) {}

  /// One pass over the cube. `bands` holds positions in the file.
  void project(const Subspace& subspace, const std::vector<Index>& bands);

  /// The greatest length of a pixel in the mean-removed branch, its last coordinate aside.
  double greatest_length();

  /// For each row of `directions`, the pixel that lies farthest along it, either way.
  std::vector<Index> extremes(const Matrix& directions);

  /// The pixel whose part along the rows of `axes` is longest.
  Index farthest(const Matrix& axes);

  /// (pixel, row): the coordinates of the listed pixels, then their weights.
  Matrix gather(const std::vector<Index>& pixels);

  /// Gives back the scratch file, and the host's memory, which the maps need next. A GPU's is slow to get, and is kept.
  void release() {
    spill_.reset();
    if (!engine::Device::is_gpu()) resident_values_.reserve(0);
  }

 private:
  [[nodiscard]] Coordinates spilled_tile(Index tile, float* values) const;
  [[nodiscard]] Index spilled_tile_bytes() const;
  /// Has `search` write `count` keys for each part of the pixels, and returns the pixels of the greatest.
  std::vector<Index> best_pixels(Index count,
                                 const std::function<void(const Coordinates&, std::span<std::int64_t>)>& search);
  void plan_storage();
  void open_spill_stream();

  Scene& scene_;
  Coordinates resident_{};
  Index resident_tiles_ = 0;
  Index spilled_tiles_ = 0;
  std::optional<File> spill_;
  engine::Tiles spill_stream_;
  engine::Buffer<float> resident_values_{"hsi::coordinates"};
  engine::Buffer<float> spilling_values_{"hsi::spilling_coordinates"};
  engine::Buffer<double> projection_{"hsi::projection"};
  engine::Buffer<double> projected_{"hsi::projected_chunk"};
  engine::Buffer<double> greatest_square_{"hsi::greatest_square"};
  engine::Buffer<double> directions_{"hsi::directions"};
  engine::Buffer<std::int64_t> keys_{"hsi::extreme_keys"};
  engine::Buffer<Index> wanted_{"hsi::gathered_pixels"};
  engine::Buffer<double> gathered_{"hsi::gathered_coordinates"};
};

}  // namespace tessera::hsi
