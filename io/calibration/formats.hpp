#pragma once

#include "io/calibration/rig_reader.hpp"

// What each tool calls the parts of a rig. A test only tells its format from those that are tried later.
namespace tessera::io {

bool is_euroc_camera(const CalibrationEntries& entries);
Calibration read_euroc(const RigReader& left, const RigReader& right);

bool is_ros_camera(const CalibrationEntries& entries);
Calibration read_ros(const RigReader& left, const RigReader& right);

bool is_kalibr(const CalibrationEntries& entries);
Calibration read_kalibr(const RigReader& file);

bool is_middlebury(const CalibrationEntries& entries);
Calibration read_middlebury(const RigReader& file);

bool is_zed(const CalibrationEntries& entries);
Calibration read_zed(const RigReader& file);

bool is_orb_slam(const CalibrationEntries& entries);
Calibration read_orb_slam(const RigReader& file);

bool is_kitti(const CalibrationEntries& entries);
Calibration read_kitti(const RigReader& file);

bool is_opencv(const CalibrationEntries& entries);
Calibration read_opencv(const RigReader& file);

}  // namespace tessera::io
