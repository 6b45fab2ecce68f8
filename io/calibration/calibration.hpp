#pragma once

#include <optional>
#include <vector>

#include "base/file.hpp"
#include "stereo/cameras.hpp"

namespace tessera::io {

struct CalibrationOptions {
  std::optional<Path> right_file{};         ///< for formats with a file for each camera; else it is found by its name
  std::optional<double> metres_per_unit{};  ///< for formats that leave the unit of length to the user
  std::optional<stereo::Distortion> distortion{};
};

struct Calibration {
  stereo::Rig rig;
  std::optional<Index> disparities{};  ///< Middlebury's files say how many the scene needs
  /// Four coefficients fit either model. If nothing names one, `rig` is the pinhole reading, and this the other.
  std::optional<stereo::Rig> equidistant_rig{};
};

/// The files that `read_calibration` may read, found without reading any.
std::vector<Path> calibration_files(const Path& path, const std::optional<Path>& right_file);

/// Reads any format of docs/stereo.md, and refuses it unless it is for `images`. KITTI's files describe a grey pair and
/// a colour pair, of which the one like `images` is taken.
Calibration read_calibration(const Path& path, const ImageLayout& images, const CalibrationOptions& options = {});

}  // namespace tessera::io
