// Formats that hold OpenCV's matrices under one name or another.

#include <fmt/core.h>

#include "io/calibration/formats.hpp"

namespace tessera::io {
namespace {

/// The names of OpenCV's stereo sample, and those of its functions' arguments.
CameraNames opencv_names(const std::string& number, const std::string& side) {
  const auto initial = side.substr(0, 1);
  return {{"M" + number, "K" + number, "cameraMatrix" + number, "cameraMatrix" + initial, "cameraMatrix" + side},
          {"D" + number, "distCoeffs" + number, "distCoeffs" + initial, "distCoeffs" + side},
          {"R" + number},
          {"P" + number}};
}

CameraNames kitti_names(int camera) {
  const auto name = [&](const char* stem) { return stem + std::to_string(camera); };
  return {{name("K_0")}, {name("D_0")}, {name("R_rect_0")}, {name("P"), name("P_rect_0")}};
}

/// Those of the calibrator's files, and those of a printed CameraInfo message.
CameraNames ros_names() {
  return {{"camera_matrix", "K"},
          {"distortion_coefficients", "D"},
          {"rectification_matrix", "R"},
          {"projection_matrix", "P"}};
}

}  // namespace

bool is_middlebury(const CalibrationEntries& entries) { return entries.has({"cam0", "cam1"}); }

Calibration read_middlebury(const RigReader& file) {
  const auto& entries = file.entries();
  const auto left = file.pinhole({"cam0"});
  const auto right = file.pinhole({"cam1"});
  file.check_size(left);
  constexpr double metres_per_millimetre = 1e-3;
  Calibration calibration{{std::nullopt,
                           file.images().size,
                           left.fx,
                           entries.number({"baseline"}) * metres_per_millimetre,
                           entries.number_or({"doffs"}, right.cx - left.cx),
                           {left.cx, left.cy}}};
  if (entries.has({"ndisp"})) calibration.disparities = file.count({"ndisp"});
  return calibration;
}

bool is_kitti(const CalibrationEntries& entries) { return entries.has({"P0", "P3", "P_rect_00", "P_rect_02"}); }

Calibration read_kitti(const RigReader& file) {
  const auto& entries = file.entries();
  const auto& images = file.images();
  const bool has_grey_pair = entries.has(kitti_names(0).projection);
  const int first = (images.channels == 3 && entries.has(kitti_names(2).projection)) || !has_grey_pair ? 2 : 0;
  const std::array names = {kitti_names(first), kitti_names(first + 1)};
  const RigReader::Names raw_size = {fmt::format("S_0{}", first)};
  const RigReader::Names rectified_size = {fmt::format("S_rect_0{}", first)};
  const auto left = file.projection(names[0].projection);
  auto rig = file.projected(left, file.projection(names[1].projection));
  if (!entries.has(rectified_size)) {
    file.check_size(left.view);
    return {rig};
  }
  rig.size = file.size_in(rectified_size);
  if (rig.size == images.size || !entries.has(raw_size) || file.size_in(raw_size) != images.size) {
    file.check_size(rig.size);
    return {rig};
  }
  constexpr auto model = stereo::Distortion::pinhole;
  return file.as_rectified(rig, {file.rectified_camera(names[0], model), file.rectified_camera(names[1], model)});
}

bool is_opencv(const CalibrationEntries& entries) {
  const auto left = opencv_names("1", "Left");
  return entries.has(left.matrix) || entries.has(opencv_names("2", "Right").matrix) || entries.has(left.projection);
}

Calibration read_opencv(const RigReader& file) {
  const auto& entries = file.entries();
  const auto left = opencv_names("1", "Left");
  const auto right = opencv_names("2", "Right");
  const auto is_given = [&](RigReader::Names CameraNames::*entry) {
    return entries.has(left.*entry) || entries.has(right.*entry);
  };
  const auto projected = [&] {
    const auto first = file.projection(left.projection);
    return file.projected(first, file.projection(right.projection));
  };
  if (!is_given(&CameraNames::matrix)) {
    if (is_given(&CameraNames::rotation)) {
      entries.refuse("has R1 and R2, but lacks M1, D1, M2 and D2; join the intrinsics and the extrinsics in one file");
    }
    file.check_size(file.projection(left.projection).view);
    return {projected()};
  }
  file.check_size(file.pinhole(left.matrix));
  auto model = file.model({"distortion_model"});
  // OpenCV's calibration tutorial writes this flag.
  if (!model && entries.has({"fisheye_model"})) {
    model = entries.number({"fisheye_model"}) != 0 ? stereo::Distortion::equidistant : stereo::Distortion::pinhole;
  }
  if (is_given(&CameraNames::projection) && is_given(&CameraNames::rotation)) {
    const auto rig = projected();
    return file.as_rectified(rig, {file.rectified_camera(left, model), file.rectified_camera(right, model)});
  }
  const StatedCameras cameras = {file.raw_camera(left, model), file.raw_camera(right, model)};
  const auto shift = entries.numbers({"T"}, {3});
  return file.aligned(cameras, {file.rotation({"R"}), {shift[0], shift[1], shift[2]}});
}

bool is_ros_camera(const CalibrationEntries& entries) {
  return entries.has(ros_names().matrix) && entries.has(ros_names().projection) && !is_opencv(entries);
}

Calibration read_ros(const RigReader& left, const RigReader& right) {
  const auto names = ros_names();
  const auto camera_in = [&](const RigReader& file) {
    file.check_size(file.pinhole(names.matrix));
    return file.rectified_camera(names, file.model({"distortion_model"}));
  };
  const StatedCameras cameras = {camera_in(left), camera_in(right)};
  return left.as_rectified(right.projected(left.projection(names.projection), right.projection(names.projection)),
                           cameras);
}

}  // namespace tessera::io
