#include "stereo/cameras.hpp"

#include <algorithm>
#include <cmath>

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

/// Both points are on the plane at unit distance.
Point distort(const Camera& camera, Point ideal) {
  const auto& [k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4] = camera.distortion;
  const auto [x, y] = ideal;
  const double r2 = x * x + y * y;
  const double radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)));
  return {x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) + r2 * (s1 + r2 * s2),
          y * radial + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y + r2 * (s3 + r2 * s4)};
}

/// Where a raw pixel lies on the rectified camera's plane at unit distance.
Point rectified_ray(const Camera& camera, Point raw) {
  const Point seen{(raw.x - camera.raw.cx) / camera.raw.fx, (raw.y - camera.raw.cy) / camera.raw.fy};
  constexpr int corrections = 100;
  Point ideal = seen;
  for (int turn = 0; turn < corrections; ++turn) {
    const auto found = distort(camera, ideal);
    ideal = {ideal.x + (seen.x - found.x) / 2, ideal.y + (seen.y - found.y) / 2};
  }
  const auto ray = times(camera.rotation, {ideal.x, ideal.y, 1});
  return {ray[0] / ray[2], ray[1] / ray[2]};
}

/// The widest view inside the raw images' edges.
Pinhole common_view(const std::array<Camera, 2>& cameras, ImageSize size) {
  const Point last{static_cast<double>(size.columns - 1), static_cast<double>(size.rows - 1)};
  Point low{-INFINITY, -INFINITY};
  Point high{INFINITY, INFINITY};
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

void align_cameras(std::array<Camera, 2>& cameras, const Matrix3& rotation, const Vector3& shift, ImageSize size) {
  const auto& r = rotation;
  const auto half_back =
      part_of_turn({(r[7] - r[5]) / 2, (r[2] - r[6]) / 2, (r[3] - r[1]) / 2}, (r[0] + r[4] + r[8] - 1) / 2, -0.5);
  const auto [x, y, z] = times(half_back, shift);
  const double length = std::hypot(x, y, z);
  const auto level = part_of_turn({0, -z / length, y / length}, -x / length, 1);
  cameras[0].rotation = product(level, transposed(half_back));
  cameras[1].rotation = product(level, half_back);
  cameras[0].rectified = cameras[1].rectified = common_view(cameras, size);
}

}  // namespace tessera::stereo
