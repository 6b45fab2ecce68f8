#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "engine/device.hpp"
#include "faces/crop.hpp"
#include "faces/kernels/least_squares.hpp"

// The stages of a fit. All arrays lie in device memory, with the extents that their comments give. No face's result
// depends on the others of its group.
namespace tessera::faces {

/// A patch expert in 16-bit weights. The sum of their products with a patch is exact.
struct Expert {
  FeaturePair weights[patch_pairs];
  float gain;
  float constant;
};

struct LevelTables {
  int index;
  Registration registration;
  const float* basis;  ///< see `basis_size`
  const Shape* yaw_weights;
  const Expert* experts;    ///< (view, point)
  const float* dictionary;  ///< (point, window cell, atom)
};

/// Each row of a map starts with zeros, which also end the row before; so a window may slide off its sides.
constexpr int map_pitch = window_side + map_side;
constexpr int map_size = map_side * map_pitch;
/// The zeros after a group's last map, and what vectors write beyond them.
constexpr int map_slack = 2 * window_side;

/// Faces that go through the stages together.
struct Group {
  int faces;
  int levels;
  Index pixel_count;
  const std::uint8_t* pixels;
  const Crop* crops;  ///< (face, level)
  Fit* fits;          ///< (face), as are the equations

  Node* map_corners;   ///< (face, point), as are the next three
  float* maps;         ///< of `map_size` each, and 0 wherever no stage writes
  float* windows;      ///< of `window_cells` each
  float* confidences;  ///< the probability of the point where it is now
  Point* points;       ///< (face, point) in the frame
  float* inputs;       ///< (face, regressor input)
  ShapeEquations* equations;
};

/// Every call is queued.
class Stages {
 public:
  virtual ~Stages() = default;

  /// Gives each face the frame in which its shape is upright, centred and of size 1.
  virtual void register_faces(const Group& group) = 0;
  /// Computes the HOG of each frame once, and from it the maps about the present points.
  virtual void respond(const LevelTables& level, const Group& group) = 0;
  /// As `respond`, but copies out the patches at `nodes`, of which each face has equally many.
  virtual void look_up(const LevelTables& level, const Group& group, std::span<const Node> nodes,
                       std::span<FeaturePair> patches) = 0;
  /// Sets the points, windows and confidences from the present shapes.
  virtual void cut_windows(const LevelTables& level, const Group& group) = 0;
  /// Sets the inputs from the windows.
  virtual void project(const LevelTables& level, const Group& group) = 0;
  /// DRMF's update, from the inputs.
  virtual void regress(std::span<const float> regressor, const Group& group) = 0;
  /// RLMS's update, from the windows.
  virtual void shift_means(const LevelTables& level, const Group& group, int iteration) = 0;
};

/// Whether `simd_stages` runs, on each thread's own small group, in place of `portable_stages`.
bool runs_simd_stages(const engine::Device& device);
std::unique_ptr<Stages> portable_stages(engine::Device& device);
std::unique_ptr<Stages> simd_stages();

/// The most faces in a group of `simd_stages`. They share each pass over the weights, and their maps fit the cache.
constexpr int simd_group_faces = 6;

}  // namespace tessera::faces
