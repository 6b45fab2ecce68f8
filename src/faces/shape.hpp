#pragma once

#include <cmath>
#include <numbers>

#include "base/portable.hpp"
#include "faces/points.hpp"

// A face's points are its mean plus its modes, turned in space, seen from afar, and scaled. x runs right, y down and z
// away from the camera. The mean is level, is centred, and has size 1.
namespace tessera::faces {

/// The parameters of a shape. Angles are in radians, and positive for a nose that points up, for one that points to the
/// image's right, and for a clockwise turn. Modes are in standard deviations.
namespace parameter {
enum { log_size, pitch, yaw, roll, x, y, first_mode };
}
constexpr int parameter_count = 64;
constexpr int mode_count = parameter_count - parameter::first_mode;

struct Shape {
  float values[parameter_count] = {};

  TESSERA_PORTABLE float& operator[](int index) { return values[index]; }
  TESSERA_PORTABLE float operator[](int index) const { return values[index]; }
};

/// A basis is stored as (the mean, then each mode; axis; point), with the points filled up to whole vectors.
constexpr int padded_points = 80;
constexpr int basis_pitch = 3 * padded_points;
constexpr int basis_size = (1 + mode_count) * basis_pitch;

struct Vertex {
  float x;
  float y;
  float z;
};

TESSERA_PORTABLE Vertex vertex_of(const float* basis, int row, int point) {
  const float* own = basis + row * basis_pitch + point;
  return {own[0], own[padded_points], own[2 * padded_points]};
}

TESSERA_PORTABLE Vertex deformed_vertex(const float* basis, const Shape& shape, int point) {
  auto sum = vertex_of(basis, 0, point);
  for (int mode = 0; mode < mode_count; ++mode) {
    const auto [x, y, z] = vertex_of(basis, 1 + mode, point);
    const float weight = shape[parameter::first_mode + mode];
    sum = {sum.x + weight * x, sum.y + weight * y, sum.z + weight * z};
  }
  return sum;
}

/// Turns and scales in the image's plane.
struct Turn {
  float cosine;
  float sine;

  TESSERA_PORTABLE Turn(float size, float angle) : cosine(size * cosf(angle)), sine(size * sinf(angle)) {}
  TESSERA_PORTABLE Point operator()(Point point) const {
    return {cosine * point.x - sine * point.y, sine * point.x + cosine * point.y};
  }
};

/// Yaw comes first and roll last, so turning an image changes roll alone.
struct Projection {
  Turn pitch;
  Turn yaw;
  Turn roll;
  Point shift;

  TESSERA_PORTABLE explicit Projection(const Shape& shape)
      : pitch(1, shape[parameter::pitch]),
        yaw(1, shape[parameter::yaw]),
        roll(expf(shape[parameter::log_size]), shape[parameter::roll]),
        shift{shape[parameter::x], shape[parameter::y]} {}

  [[nodiscard]] TESSERA_PORTABLE Point direction(Vertex vertex) const {
    const auto [across, depth] = yaw({vertex.x, vertex.z});
    return roll({across, pitch.cosine * vertex.y + pitch.sine * depth});
  }
  TESSERA_PORTABLE Point operator()(Vertex vertex) const {
    const auto [x, y] = direction(vertex);
    return {x + shift.x, y + shift.y};
  }
};

/// Where a registered face lies in its image.
struct Frame {
  float log_size = 0;
  float roll = 0;
  Point centre;

  [[nodiscard]] TESSERA_PORTABLE Point to_image(Point point) const {
    const auto [x, y] = Turn(expf(log_size), roll)(point);
    return {x + centre.x, y + centre.y};
  }
  [[nodiscard]] TESSERA_PORTABLE Point from_image(Point point) const {
    return Turn(expf(-log_size), -roll)({point.x - centre.x, point.y - centre.y});
  }
};

/// A shape as seen in a frame.
struct Fit {
  Frame frame;
  Shape shape;

  [[nodiscard]] TESSERA_PORTABLE Frame own_frame() const {
    return {frame.log_size + shape[parameter::log_size], frame.roll + shape[parameter::roll],
            frame.to_image({shape[parameter::x], shape[parameter::y]})};
  }

  /// Changes the frame, and leaves the face where it is in the image.
  TESSERA_PORTABLE void move_to(Frame other) {
    const auto own = own_frame();
    const auto [x, y] = other.from_image(own.centre);
    shape[parameter::log_size] = own.log_size - other.log_size;
    shape[parameter::roll] = own.roll - other.roll;
    shape[parameter::x] = x;
    shape[parameter::y] = y;
    frame = other;
  }

  [[nodiscard]] TESSERA_PORTABLE Shape in_frame(Frame other) const {
    Fit moved = *this;
    moved.move_to(other);
    return moved.shape;
  }
};

/// `shape`, which is in the image's pixels, in its own frame.
inline Fit registered(const Shape& shape) {
  Fit fit{{}, shape};
  fit.move_to(fit.own_frame());
  return fit;
}

/// Pitch, yaw and roll, from -180 to 180.
inline std::array<float, 3> pose_in_degrees(const Shape& shape) {
  std::array pose{shape[parameter::pitch], shape[parameter::yaw], shape[parameter::roll]};
  for (float& angle : pose) angle = std::remainder(angle * 180 / std::numbers::pi_v<float>, 360.0F);
  return pose;
}

/// The mean face, upright in a box.
inline Shape shape_in(const Box& box) {
  Shape shape;
  shape[parameter::log_size] = std::log(box.size());
  shape[parameter::x] = box.centre().x;
  shape[parameter::y] = box.centre().y;
  return shape;
}

}  // namespace tessera::faces
