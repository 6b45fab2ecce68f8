#pragma once

#include "faces/shape.hpp"

// One Gauss-Newton step that moves a shape's points as asked, under a standard normal prior on its modes. It is cut
// into pieces that a GPU's threads can share.
namespace tessera::faces {

/// Rows are scaled by the root of their point's weight.
struct ShapeEquations {
  float slopes[2 * point_count][parameter_count];
  float moves[2 * point_count];
  float normal[parameter_count][parameter_count];
  float step[parameter_count];

  /// `weight` is the inverse variance of `move`.
  TESSERA_PORTABLE void set_point(const float* basis, const Shape& shape, int point, Point move, float weight) {
    const Projection project(shape);
    const auto vertex = deformed_vertex(basis, shape, point);
    const float root = sqrtf(weight);
    const auto set = [&](int column, Point slope) {
      slopes[2 * point][column] = root * slope.x;
      slopes[2 * point + 1][column] = root * slope.y;
    };
    const auto seen = project.direction(vertex);
    const float depth = project.yaw({vertex.x, vertex.z}).y;
    set(parameter::log_size, seen);
    set(parameter::pitch, project.roll({0, project.pitch.cosine * depth - project.pitch.sine * vertex.y}));
    set(parameter::yaw, project.direction({-vertex.z, 0, vertex.x}));
    set(parameter::roll, {-seen.y, seen.x});
    set(parameter::x, {1, 0});
    set(parameter::y, {0, 1});
    for (int mode = 0; mode < mode_count; ++mode)
      set(parameter::first_mode + mode, project.direction(vertex_of(basis, 1 + mode, point)));
    moves[2 * point] = root * move.x;
    moves[2 * point + 1] = root * move.y;
  }

  /// After all points. A flat shape's pitch and yaw have no slope while they are 0, and so stay there.
  TESSERA_PORTABLE void sum_row(const Shape& shape, int row) {
    float sums[parameter_count] = {};
    float pull = 0;
    for (int equation = 0; equation < 2 * point_count; ++equation) {
      const float own = slopes[equation][row];
      for (int column = 0; column < parameter_count; ++column) sums[column] += own * slopes[equation][column];
      pull += own * moves[equation];
    }
    for (int column = 0; column < parameter_count; ++column) normal[row][column] = sums[column];
    // The rigid parameters have no prior, and are only damped.
    normal[row][row] += 1;
    step[row] = row < parameter::first_mode ? pull : pull - shape[row];
  }

  /// After all rows. The matrix is positive definite, so elimination needs no pivoting.
  TESSERA_PORTABLE void solve_and_move(Shape& shape) {
    for (int pivot = 0; pivot < parameter_count; ++pivot) {
      const float inverse = 1 / normal[pivot][pivot];
      for (int row = pivot + 1; row < parameter_count; ++row) {
        const float factor = normal[pivot][row] * inverse;
        for (int column = row / 16 * 16; column < parameter_count; ++column)
          normal[row][column] -= factor * normal[pivot][column];
        step[row] -= factor * step[pivot];
      }
    }
    for (int row = parameter_count - 1; row >= 0; --row) {
      float rest = step[row];
      for (int column = row + 1; column < parameter_count; ++column) rest -= normal[row][column] * step[column];
      step[row] = rest / normal[row][row];
      shape[row] += step[row];
    }
  }
};

}  // namespace tessera::faces
