#pragma once

#include <cstdint>
#include <numbers>

#include "faces/shape.hpp"

// The sizes of everything between a registered face and an update of its shape.
namespace tessera::faces {

/// HOG has a cell, and a block of 2 x 2 cells, about every node of a lattice whose step is half a cell.
constexpr int cell_px = 5;
constexpr float node_px = cell_px / 2.0F;
constexpr int bins = 9;
constexpr int block_features = 4 * bins;  ///< (cell's row, bin, cell's column)
constexpr float block_ceiling = 0.2F;
/// These keep the noise of flat blocks from being blown up.
constexpr float block_energy_floor = 100 * 100;
constexpr float clipped_energy_floor = 0.05F;
/// Features are stored as 16-bit multiples of one over this.
constexpr float feature_unit = 4096;

/// The left and right cells' values of one bin in a block.
struct alignas(4) FeaturePair {
  std::int16_t left;
  std::int16_t right;
};
constexpr int block_pairs = block_features / 2;

/// A patch expert sees a square of blocks about its node.
constexpr int patch_side = 2;
constexpr int patch_step = 4;
constexpr int patch_reach = (patch_side - 1) * patch_step / 2;
constexpr int patch_features = patch_side * patch_side * block_features;  ///< (block's row, its column, feature)
constexpr int patch_pairs = patch_features / 2;

/// A response map covers so many nodes each way about where a point was at registration.
constexpr int map_side = 12;
/// A window is resampled from a map, about where the point is now, and sums to 1.
constexpr int window_side = 8;
constexpr int window_cells = window_side * window_side;
/// The principal components of each point's windows that the dictionary keeps.
constexpr int atom_count = 16;
/// What a regressor sees: each point's weights of the atoms, then the shape.
constexpr int regressor_inputs = point_count * atom_count + parameter_count;
/// As (input, parameter), with a last row of constants.
constexpr int regressor_size = (regressor_inputs + 1) * parameter_count;

namespace view {
enum { left, frontal, right };
}
constexpr int view_count = 3;
constexpr float side_view_yaw = 15 * std::numbers::pi_v<float> / 180;

constexpr int max_registered_px = 160;

struct Node {
  int x = 0;
  int y = 0;
};

/// A square image in whose middle the face stands upright.
struct Registration {
  int side_px = 0;  ///< a multiple of 40, so that rows are whole vectors
  float face_px = 0;

  [[nodiscard]] TESSERA_PORTABLE int nodes() const { return 2 * side_px / cell_px; }
  [[nodiscard]] TESSERA_PORTABLE float middle_px() const { return static_cast<float>(side_px - 1) / 2; }
  [[nodiscard]] TESSERA_PORTABLE float nodes_in_face() const { return face_px / node_px; }
  /// From the frame's coordinates.
  [[nodiscard]] TESSERA_PORTABLE Point to_lattice(Point point) const {
    return {point.x * nodes_in_face() + middle_px() / node_px, point.y * nodes_in_face() + middle_px() / node_px};
  }
  [[nodiscard]] Node nearest_node(Point point) const {
    const auto [x, y] = to_lattice(point);
    const auto nearest = [&](float at) {
      return static_cast<int>(std::lround(std::fmin(std::fmax(at, 0.0F), static_cast<float>(nodes() - 1))));
    };
    return {nearest(x), nearest(y)};
  }
};

}  // namespace tessera::faces
