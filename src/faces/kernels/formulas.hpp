#pragma once

#include "faces/kernels/stages.hpp"

// What the portable stages and their twins share.
namespace tessera::faces {

/// NaN gives `min`, so that no model can lead to an address outside an array.
TESSERA_PORTABLE float bounded(float value, float min, float max) {
  return value > min ? (value < max ? value : max) : min;
}

/// From the pixels of a registered image to those of its crop.
struct Warp {
  Turn turn;
  Point origin;

  TESSERA_PORTABLE Warp(const Frame& frame, const Registration& registration, const Crop& crop)
      : turn(expf(frame.log_size) / (registration.face_px * static_cast<float>(crop.factor)), frame.roll) {
    const auto factor = static_cast<float>(crop.factor);
    const auto middle = turn({registration.middle_px(), registration.middle_px()});
    origin = {(frame.centre.x - static_cast<float>(crop.left) + 0.5F) / factor - 0.5F - middle.x,
              (frame.centre.y - static_cast<float>(crop.top) + 0.5F) / factor - 0.5F - middle.y};
  }
};

/// The arctangent on [-1, 1] in bins, as a polynomial in odd powers. It is exact at the ends, and within 0.05 degrees.
constexpr float arctangent_1 = 2.8514F;
constexpr float arctangent_3 = -0.8270F;
constexpr float arctangent_5 = bins / 4.0F - arctangent_1 - arctangent_3;
/// Added to a divisor that is 0 only where the dividend is.
constexpr float tiny = 1e-12F;
constexpr float max_log_odds = 20;
/// Added to a window's sum, so that one that holds nothing stays small.
constexpr float window_floor = 0.05F;

TESSERA_PORTABLE int view_of(const Shape& yaw_weights, const Shape& shape) {
  float yaw = 0;
  for (int i = 0; i < parameter_count; ++i) yaw += yaw_weights[i] * shape[i];
  return yaw < -side_view_yaw ? view::left : (yaw > side_view_yaw ? view::right : view::frontal);
}

/// A map may hang so many nodes over the lattice's edge. Blocks are 0 out there.
constexpr int max_overhang = map_side / 2;

TESSERA_PORTABLE Node map_corner(const Registration& registration, Point point) {
  const auto corner = [&](float at) {
    const auto last = static_cast<float>(registration.nodes() - map_side + max_overhang);
    return static_cast<int>(floorf(bounded(at - (map_side - 2) / 2.0F, -max_overhang, last)));
  };
  const auto [x, y] = registration.to_lattice(point);
  return {corner(x), corner(y)};
}

/// A window's first cell in its map, and how far on towards the next it lies.
struct WindowPlace {
  Node first;
  Point onward;

  TESSERA_PORTABLE WindowPlace(const Registration& registration, Point point, Node corner) {
    const auto [x, y] = registration.to_lattice(point);
    const auto in_map = [](float at, int origin) {
      return bounded(at - static_cast<float>(origin) - (window_side - 1) / 2.0F, -window_side, map_side - 1);
    };
    const Point at{in_map(x, corner.x), in_map(y, corner.y)};
    first = {static_cast<int>(floorf(at.x)), static_cast<int>(floorf(at.y))};
    onward = {at.x - floorf(at.x), at.y - floorf(at.y)};
  }
};

/// Of a window that is not yet divided by its sum.
TESSERA_PORTABLE float middle_of(const float* window) {
  const float* corner = window + (window_side / 2 - 1) * (window_side + 1);
  return (corner[0] + corner[1] + corner[window_side] + corner[window_side + 1]) / 4;
}

constexpr int mean_shift_iterations = 6;

/// One point's part of a step of RLMS: the move to the mean of its window under a Gaussian, which narrows from step to
/// step. The window is squared, since a linear expert's peak is broad. A point counts for more the likelier it is.
TESSERA_PORTABLE void add_mean_shift(const LevelTables& level, const Group& group, int iteration, int face, int point) {
  const float deviation = iteration < mean_shift_iterations / 2 ? 2.5F : 1.5F;
  float kernel[window_side];
  const auto offset = [](int cell) { return static_cast<float>(cell) - (window_side - 1) / 2.0F; };
  for (int i = 0; i < window_side; ++i) kernel[i] = expf(-offset(i) * offset(i) / (2 * deviation * deviation));
  const float* window = group.windows + (Index{face} * point_count + point) * window_cells;
  float mass = tiny;
  Point moment;
  for (int y = 0; y < window_side; ++y) {
    for (int x = 0; x < window_side; ++x) {
      const float own = window[y * window_side + x];
      const float share = own * own * kernel[y] * kernel[x];
      mass += share;
      moment = {moment.x + share * offset(x), moment.y + share * offset(y)};
    }
  }
  const float nodes = level.registration.nodes_in_face();
  const float trust = 1.5F * (0.1F + group.confidences[Index{face} * point_count + point]);
  group.equations[face].set_point(level.basis, group.fits[face].shape, point,
                                  {moment.x / (mass * nodes), moment.y / (mass * nodes)}, trust * nodes * nodes);
}

}  // namespace tessera::faces
