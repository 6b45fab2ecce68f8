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
  bool operator==(const Point&) const = default;
};

struct Pinhole {
  double fx = 1;
  double fy = 1;
  double cx = 0;
  double cy = 0;
  bool operator==(const Pinhole&) const = default;
};

/// OpenCV's standard model, and its fisheye one (Kannala and Brandt).
enum class Distortion { pinhole, equidistant };
constexpr std::array<const char*, 2> distortion_names = {"pinhole", "equidistant"};

/// A camera as it records, and as it looks after rectification.
struct Camera {
  Pinhole raw;
  Distortion model = Distortion::pinhole;
  std::array<double, 12> distortion{};  ///< k1, k2, p1, p2, k3 to k6, s1 to s4; or if equidistant, k1 to k4
  Matrix3 rotation{};                   ///< from raw to rectified
  Pinhole rectified;
  bool operator==(const Camera&) const = default;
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

  bool operator==(const Rig&) const = default;
  [[nodiscard]] DepthScale depth_scale() const {
    return {static_cast<float>(focal_px * baseline_m), static_cast<float>(disparity_offset_px)};
  }
};

/// Where a rectified pixel lies in the raw image; NaN if it is behind the camera.
Point raw_place(const Camera& camera, Point rectified);

/// The rotation about `axis` by its length in radians.
Matrix3 rotation_about(const Vector3& axis);

/// Takes a point p to `rotation` p + `shift`.
struct Pose {
  Matrix3 rotation;
  Vector3 shift;
};

Pose inverse(const Pose& pose);
/// `first`, and then `second`.
Pose compose(const Pose& first, const Pose& second);

/// Sets both cameras' `rotation` and `rectified`. Each turns half way (Bouguet's method), distant points get no
/// disparity, and the view is the widest that both cameras fill, up to 120 degrees for a fisheye.
void align_cameras(std::array<Camera, 2>& cameras, const Pose& left_to_right, ImageSize size);

/// The rig for images in which each square of `factor` pixels a side has become one.
Rig shrunk(Rig rig, int factor);

}  // namespace tessera::stereo
