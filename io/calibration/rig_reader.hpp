#pragma once

#include "io/calibration/calibration.hpp"
#include "io/calibration/entries.hpp"

namespace tessera::io {

/// A camera as a file gives it.
struct StatedCamera {
  stereo::Camera camera;
  bool may_be_equidistant = false;  ///< it has four coefficients, and nothing names their model
};
using StatedCameras = std::array<StatedCamera, 2>;

/// What a file calls the matrices of one camera.
struct CameraNames {
  CalibrationEntries::Names matrix;
  CalibrationEntries::Names distortion;
  CalibrationEntries::Names rotation;
  CalibrationEntries::Names projection;
};

/// A rectified camera's 3x4 matrix.
struct Projection {
  stereo::Pinhole view;
  double shift;  ///< the focal length times how far the origin lies to the camera's right
};

/// Reads and checks the parts of a rig that the formats have in common.
class RigReader {
 public:
  using Names = CalibrationEntries::Names;
  using Model = std::optional<stereo::Distortion>;

  /// `entries` and `images` must outlive it. `asked` is the user's word on the distortion.
  RigReader(const CalibrationEntries& entries, const ImageLayout& images, Model asked)
      : entries_(entries), images_(images), asked_(asked) {}

  [[nodiscard]] const CalibrationEntries& entries() const { return entries_; }
  [[nodiscard]] const ImageLayout& images() const { return images_; }

  [[nodiscard]] Index count(const Names& names, std::size_t place = 0, std::size_t length = 1) const;
  /// From a width and a height.
  [[nodiscard]] ImageSize size_in(const Names& names) const;
  void check_size(ImageSize stated) const;
  /// By the size that the file gives, under names that start with `prefix`. Where it gives none, a principal point
  /// outside the middle half of the image betrays a wrong one.
  void check_size(const stereo::Pinhole& view, const std::string& prefix = "") const;

  /// From a 3x3 matrix.
  [[nodiscard]] stereo::Pinhole pinhole(const Names& names) const;
  /// From fx, fy, cx and cy after `prefix`.
  [[nodiscard]] stereo::Pinhole spelt_pinhole(const std::string& prefix) const;
  [[nodiscard]] Projection projection(const Names& names) const;
  /// From a matrix or a Rodrigues vector.
  [[nodiscard]] stereo::Matrix3 rotation(const Names& names) const;
  /// From a 4x4 or a 3x4 matrix.
  [[nodiscard]] stereo::Pose pose(const Names& names) const;
  /// None if there is no such entry. Refuses a model that cannot be rectified.
  [[nodiscard]] Model model(const Names& names) const;

  /// `name` is that of the `terms`, for messages.
  [[nodiscard]] StatedCamera camera(const stereo::Pinhole& raw, std::vector<double> terms, Model model,
                                    const std::string& name) const;
  /// From its matrix and its distortion.
  [[nodiscard]] StatedCamera raw_camera(const CameraNames& names, Model model) const;
  /// From k1, k2, p1 and so on after `prefix`; those that are left out are 0.
  [[nodiscard]] StatedCamera spelt_camera(const stereo::Pinhole& raw, const std::string& prefix,
                                          stereo::Distortion model) const;
  /// With its rotation and its projection too.
  [[nodiscard]] StatedCamera rectified_camera(const CameraNames& names, Model model) const;

  /// For images that are rectified already.
  [[nodiscard]] stereo::Rig projected(const Projection& left, const Projection& right) const;
  /// For raw images, where the file says how to rectify them.
  [[nodiscard]] Calibration as_rectified(stereo::Rig rig, const StatedCameras& cameras) const;
  /// For raw images, where it says only how the cameras lie.
  [[nodiscard]] Calibration aligned(const StatedCameras& cameras, const stereo::Pose& left_to_right) const;

 private:
  [[noreturn]] void refuse_as_not_side_by_side() const;
  [[nodiscard]] stereo::Pinhole checked_pinhole(const Names& names, std::size_t length) const;
  [[nodiscard]] stereo::Matrix3 checked_rotation(const std::string& name, const double* rows, int stride) const;

  const CalibrationEntries& entries_;
  const ImageLayout& images_;
  Model asked_;
};

}  // namespace tessera::io
