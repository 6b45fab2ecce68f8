#include "io/calibration/calibration.hpp"

#include <fmt/core.h>

#include <cmath>

#include "io/calibration/formats.hpp"

namespace tessera::io {
namespace {

/// The other camera's file, by the names that ROS and EuRoC give: left.yaml and right.yaml, or cam0/ and cam1/.
struct OtherFile {
  Path path;
  bool is_right;
};

std::optional<OtherFile> other_file_of(const Path& path) {
  constexpr std::array<std::array<std::string_view, 2>, 4> sides = {
      {{"left", "right"}, {"Left", "Right"}, {"LEFT", "RIGHT"}, {"cam0", "cam1"}}};
  const auto whole = absolute(path).lexically_normal();
  const std::string ending = whole.parent_path().filename() / whole.filename();
  for (const auto& words : sides) {
    for (const int own : {0, 1}) {
      const auto place = ending.rfind(words[own]);
      if (place == std::string::npos) continue;
      const auto other =
          whole.parent_path().parent_path() / std::string(ending).replace(place, words[own].size(), words[1 - own]);
      if (is_file(other)) return OtherFile{other, own == 0};
    }
  }
  return std::nullopt;
}

Calibration read_both_files(const RigReader& own, const Path& path, const ImageLayout& images,
                            const CalibrationOptions& options) {
  const auto other_file = options.right_file ? OtherFile{*options.right_file, true} : other_file_of(path);
  if (!other_file) {
    own.entries().refuse("describes one camera; give the left one's file here, and --right-calibration FILE");
  }
  const CalibrationEntries entries(other_file->path);
  const RigReader other(entries, images, options.distortion);
  const auto read = is_euroc_camera(own.entries()) ? read_euroc : read_ros;
  return other_file->is_right ? read(own, other) : read(other, own);
}

/// OpenCV's lengths are in whatever unit the chessboard's squares were given in, which is often millimetres.
Calibration in_metres(const CalibrationEntries& entries, Calibration calibration,
                      std::optional<double> metres_per_unit) {
  constexpr double max_typical_baseline_m = 3;
  if (!metres_per_unit && calibration.rig.baseline_m > max_typical_baseline_m) {
    entries.refuse(
        fmt::format("its baseline is {:.4g}, in a unit that it does not state; give --calibration-unit mm, cm or m",
                    calibration.rig.baseline_m));
  }
  calibration.rig.baseline_m *= metres_per_unit.value_or(1);
  if (calibration.equidistant_rig) calibration.equidistant_rig->baseline_m *= metres_per_unit.value_or(1);
  return calibration;
}

Calibration interpret(const RigReader& file, const Path& path, const ImageLayout& images,
                      const CalibrationOptions& options) {
  const auto& entries = file.entries();
  const auto unit = options.metres_per_unit;
  if (is_euroc_camera(entries) || is_ros_camera(entries)) {
    return in_metres(entries, read_both_files(file, path, images, options), unit);
  }
  if (options.right_file) entries.refuse("is no ROS or EuRoC file of one camera, so it takes no --right-calibration");
  if (is_kalibr(entries)) return in_metres(entries, read_kalibr(file), unit);
  if (is_middlebury(entries)) return read_middlebury(file);
  if (is_zed(entries)) return read_zed(file);
  if (is_orb_slam(entries)) return in_metres(entries, read_orb_slam(file), unit);
  if (is_kitti(entries)) return read_kitti(file);
  if (is_opencv(entries)) return in_metres(entries, read_opencv(file), unit);
  entries.refuse(
      "is not a stereo calibration, which has OpenCV's M1, D1, M2, D2, R and T, Middlebury's cam0, cam1 and baseline, "
      "or KITTI's P0 and P1, or is a file of Kalibr, ROS, EuRoC, ORB-SLAM or a ZED camera");
}

}  // namespace

std::vector<Path> calibration_files(const Path& path, const std::optional<Path>& right_file) {
  if (right_file) return {path, *right_file};
  const auto other = other_file_of(path);
  return other ? std::vector{path, other->path} : std::vector{path};
}

Calibration read_calibration(const Path& path, const ImageLayout& images, const CalibrationOptions& options) {
  const CalibrationEntries entries(path);
  auto calibration = interpret(RigReader(entries, images, options.distortion), path, images, options);
  if (!(calibration.rig.baseline_m > 0)) entries.refuse("its baseline is not above 0");
  const auto [scale, offset] = calibration.rig.depth_scale();
  if (!std::isfinite(scale) || !std::isfinite(offset)) entries.refuse("its numbers are too large to give a depth");
  return calibration;
}

}  // namespace tessera::io
