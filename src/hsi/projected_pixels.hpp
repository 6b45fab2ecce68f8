#pragma once

#include <optional>
#include <vector>

#include "hsi/kernels/extremes.hpp"
#include "hsi/kernels/stored_product.hpp"
#include "hsi/scene.hpp"
#include "hsi/subspace.hpp"

namespace tessera::hsi {

/// Pixels that a search found.
struct Extremes {
  std::vector<Index> pixels;
  Matrix coordinates;  ///< (pixel, dimension)
};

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
  Extremes extremes(const Matrix& directions);

  /// The pixel whose part along the rows of `axes` is longest.
  Extremes farthest(const Matrix& axes);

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
  Extremes best_pixels(Index count, const std::function<void(const Coordinates&, std::span<std::int64_t>)>& search);
  /// Stores a tile's coordinates as the pixels of `to` from `first`.
  void project_tile(const Subspace& subspace, const StoredPixels& tile, const Coordinates& to, Index first);
  void plan_storage();
  void open_spill_stream();

  Scene& scene_;
  StoredProduct stored_product_;
  Coordinates resident_{};
  Index resident_tiles_ = 0;
  Index spilled_tiles_ = 0;
  std::optional<File> spill_;
  engine::Tiles spill_stream_;
  engine::Buffer<float> resident_values_{"hsi::coordinates"};
  engine::Buffer<float> spilling_values_{"hsi::spilling_coordinates"};
  engine::Buffer<double> greatest_square_{"hsi::greatest_square"};
  engine::Buffer<double> directions_{"hsi::directions"};
  engine::Buffer<std::int64_t> found_{"hsi::extremes"};  ///< a search's keys, then their pixels' rows
  engine::Buffer<Index> wanted_{"hsi::gathered_pixels"};
  engine::Buffer<double> gathered_{"hsi::gathered_coordinates"};
};

}  // namespace tessera::hsi
