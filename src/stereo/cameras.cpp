#include "stereo/cameras.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tessera::stereo {
namespace {

Vector3 times(const Matrix3& m, const Vector3& v) {
  return {m[0] * v[0] + m[1] * v[1] + m[2] * v[2], m[3] * v[0] + m[4] * v[1] + m[5] * v[2],
          m[6] * v[0] + m[7] * v[1] + m[8] * v[2]};
}

Matrix3 transposed(const Matrix3& m) { return {m[0], m[3], m[6], m[1], m[4], m[7], m[2], m[5], m[8]}; }

Matrix3 product(const Matrix3& a, const Matrix3& b) {
  Matrix3 result{};
  for (int i = 0; i < 27; ++i) result[i / 3] += a[i / 9 * 3 + i % 3] * b[i % 3 * 3 + i / 3 % 3];
  return result;
}

/// The rotation about `axis` by `share` of the angle whose sine is its length and whose cosine is given.
Matrix3 part_of_turn(const Vector3& axis, double cosine, double share) {
  const double sine = std::hypot(axis[0], axis[1], axis[2]);
  const double scale = sine > 0 ? share * std::atan2(sine, cosine) / sine : 0;
  return rotation_about({scale * axis[0], scale * axis[1], scale * axis[2]});
}

constexpr double degree = std::numbers::pi / 180;

/// How far from the centre, in focal lengths, a fisheye sees a ray at this angle from its axis.
double fisheye_radius(const Camera& camera, double angle) {
  const auto& k = camera.distortion;
  const double square = angle * angle;
  return angle * (1 + square * (k[0] + square * (k[1] + square * (k[2] + square * k[3]))));
}

/// The inverse, up to where the polynomial turns back, or to an angle that a plane can still show.
double fisheye_angle(const Camera& camera, double radius) {
  constexpr double max_angle = 80 * degree;
  constexpr int halvings = 40;
  double angle = 0;
  for (int halving = 0; halving < halvings; ++halving) {
    const double step = std::ldexp(degree, -halving);
    const auto may_advance = [&] {
      const double next = fisheye_radius(camera, angle + step);
      return angle + step <= max_angle && next <= radius && next > fisheye_radius(camera, angle);
    };
    while (may_advance()) angle += step;
  }
  return angle;
}

/// Both points are on the plane at unit distance.
Point distort(const Camera& camera, Point ideal) {
  if (camera.model == Distortion::equidistant) {
    const double tangent = std::sqrt(ideal.x * ideal.x + ideal.y * ideal.y);
    const double scale = tangent > 0 ? fisheye_radius(camera, std::atan(tangent)) / tangent : 1;
    return {scale * ideal.x, scale * ideal.y};
  }
  const auto& [k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4] = camera.distortion;
  const auto [x, y] = ideal;
  const double r2 = x * x + y * y;
  const double radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)));
  return {x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) + r2 * (s1 + r2 * s2),
          y * radial + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y + r2 * (s3 + r2 * s4)};
}

Point undistort(const Camera& camera, Point seen) {
  if (camera.model == Distortion::equidistant) {
    const double radius = std::hypot(seen.x, seen.y);
    const double scale = radius > 0 ? std::tan(fisheye_angle(camera, radius)) / radius : 1;
    return {scale * seen.x, scale * seen.y};
  }
  constexpr int corrections = 100;
  Point ideal = seen;
  for (int turn = 0; turn < corrections; ++turn) {
    const auto found = distort(camera, ideal);
    ideal = {ideal.x + (seen.x - found.x) / 2, ideal.y + (seen.y - found.y) / 2};
  }
  return ideal;
}

/// Where a raw pixel lies on the rectified camera's plane at unit distance.
Point rectified_ray(const Camera& camera, Point raw) {
  const auto ideal =
      undistort(camera, {(raw.x - camera.raw.cx) / camera.raw.fx, (raw.y - camera.raw.cy) / camera.raw.fy});
  const auto ray = times(camera.rotation, {ideal.x, ideal.y, 1});
  return {ray[0] / ray[2], ray[1] / ray[2]};
}

/// The widest view inside the raw images' edges.
Pinhole common_view(const std::array<Camera, 2>& cameras, ImageSize size) {
  const Point last{static_cast<double>(size.columns - 1), static_cast<double>(size.rows - 1)};
  // A plane that held all of a fisheye's view would leave its middle a few pixels.
  const double reach = cameras[0].model == Distortion::equidistant ? std::tan(60 * degree) : INFINITY;
  Point low{-reach, -reach};
  Point high{reach, reach};
  constexpr int steps = 64;
  for (const auto& camera : cameras) {
    for (int step = 0; step <= steps; ++step) {
      const Point along{last.x * step / steps, last.y * step / steps};
      low = {std::max(low.x, rectified_ray(camera, {0, along.y}).x),
             std::max(low.y, rectified_ray(camera, {along.x, 0}).y)};
      high = {std::min(high.x, rectified_ray(camera, {last.x, along.y}).x),
              std::min(high.y, rectified_ray(camera, {along.x, last.y}).y)};
    }
  }
  const double focal = std::max(last.x / (high.x - low.x), last.y / (high.y - low.y));
  return {focal, focal, (last.x - focal * (low.x + high.x)) / 2, (last.y - focal * (low.y + high.y)) / 2};
}

}  // namespace

Point raw_place(const Camera& camera, Point rectified) {
  const auto& view = camera.rectified;
  const auto ray =
      times(transposed(camera.rotation), {(rectified.x - view.cx) / view.fx, (rectified.y - view.cy) / view.fy, 1});
  if (ray[2] <= 0) return {NAN, NAN};
  const auto seen = distort(camera, {ray[0] / ray[2], ray[1] / ray[2]});
  return {camera.raw.fx * seen.x + camera.raw.cx, camera.raw.fy * seen.y + camera.raw.cy};
}

Matrix3 rotation_about(const Vector3& axis) {
  const double angle = std::hypot(axis[0], axis[1], axis[2]);
  Matrix3 rotation = {1, 0, 0, 0, 1, 0, 0, 0, 1};
  if (angle == 0) return rotation;
  const auto [x, y, z] = Vector3{axis[0] / angle, axis[1] / angle, axis[2] / angle};
  const Matrix3 cross = {0, -z, y, z, 0, -x, -y, x, 0};
  const auto twice = product(cross, cross);
  for (int i = 0; i < 9; ++i) rotation[i] += std::sin(angle) * cross[i] + (1 - std::cos(angle)) * twice[i];
  return rotation;
}

Pose inverse(const Pose& pose) {
  const auto back = transposed(pose.rotation);
  const auto [x, y, z] = times(back, pose.shift);
  return {back, {-x, -y, -z}};
}

Pose compose(const Pose& first, const Pose& second) {
  const auto [x, y, z] = times(second.rotation, first.shift);
  return {product(second.rotation, first.rotation), {x + second.shift[0], y + second.shift[1], z + second.shift[2]}};
}

void align_cameras(std::array<Camera, 2>& cameras, const Pose& left_to_right, ImageSize size) {
  const auto& [r, shift] = left_to_right;
  const auto half_back =
      part_of_turn({(r[7] - r[5]) / 2, (r[2] - r[6]) / 2, (r[3] - r[1]) / 2}, (r[0] + r[4] + r[8] - 1) / 2, -0.5);
  const auto [x, y, z] = times(half_back, shift);
  const double length = std::hypot(x, y, z);
  const auto level = part_of_turn({0, -z / length, y / length}, -x / length, 1);
  cameras[0].rotation = product(level, transposed(half_back));
  cameras[1].rotation = product(level, half_back);
  cameras[0].rectified = cameras[1].rectified = common_view(cameras, size);
}

Rig shrunk(Rig rig, int factor) {
  const auto moved = [factor](double place) { return (place + 0.5) / factor - 0.5; };
  const auto scaled = [&](const Pinhole& view) {
    return Pinhole{view.fx / factor, view.fy / factor, moved(view.cx), moved(view.cy)};
  };
  for (int side = 0; rig.cameras && side < 2; ++side) {
    auto& camera = (*rig.cameras)[side];
    camera.raw = scaled(camera.raw);
    camera.rectified = scaled(camera.rectified);
  }
  rig.size = {rig.size.rows / factor, rig.size.columns / factor};
  rig.focal_px /= factor;
  rig.disparity_offset_px /= factor;
  rig.centre_px = {moved(rig.centre_px.x), moved(rig.centre_px.y)};
  return rig;
}

}  // namespace tessera::stereo
