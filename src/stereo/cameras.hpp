#pragma once

#include <array>
#include <optional>

#include "base/image.hpp"

namespace tessera::stereo {

using Vector3 = std::array<double, 3>;
/// Row by row.
using Matrix3 = std::array<double, 9>;

struct Point {
  double x;
  double y;
};

struct Pinhole {
  double fx = 1;
  double fy = 1;
  double cx = 0;
  double cy = 0;
};

/// A camera as it records, and as it looks after rectification.
struct Camera {
  Pinhole raw;
  std::array<double, 12> distortion{};  ///< in OpenCV's order: k1, k2, p1, p2, k3 to k6, s1 to s4
  Matrix3 rotation{};                   ///< from raw to rectified
  Pinhole rectified;
};

/// Depth is `focal_times_baseline` / (disparity + `disparity_offset`).
struct DepthScale {
  float focal_times_baseline = 0;
  float disparity_offset = 0;
};

struct Rig {
  std::optional<std::array<Camera, 2>> cameras;  ///< left and right; none where the images are rectified already
  ImageSize size;                                ///< of the rectified images
  double focal_px = 0;
  double baseline_m = 0;
  double disparity_offset_px = 0;  ///< the right principal point's x less the left one's
  Point centre_px{};               ///< the left principal point

  [[nodiscard]] DepthScale depth_scale() const {
    return {static_cast<float>(focal_px * baseline_m), static_cast<float>(disparity_offset_px)};
  }
};

/// Where a rectified pixel lies in the raw image; NaN if it is behind the camera.
Point raw_place(const Camera& camera, Point rectified);

/// The rotation about `axis` by its length in radians.
Matrix3 rotation_about(const Vector3& axis);

/// Sets both cameras' `rotation` and `rectified`, given that a point p of the left one is at `rotation` p + `shift` for
/// the right one. Each turns half way (Bouguet's method), distant points get no disparity, and the view is the widest
/// that both cameras fill.
void align_cameras(std::array<Camera, 2>& cameras, const Matrix3& rotation, const Vector3& shift, ImageSize size);

}  // namespace tessera::stereo
