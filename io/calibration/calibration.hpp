#pragma once

#include <optional>

#include "base/file.hpp"
#include "stereo/cameras.hpp"

namespace tessera::io {

struct Calibration {
  stereo::Rig rig;
  std::optional<Index> disparities{};  ///< Middlebury's files say how many the scene needs
};

/// Reads an OpenCV, Middlebury or KITTI file, and refuses it unless it is for `images`. KITTI's files describe a grey
/// pair and a colour pair, of which the one like `images` is taken. OpenCV's do not name their unit of length.
Calibration read_calibration(const Path& path, const ImageLayout& images, double metres_per_opencv_unit = 1);

}  // namespace tessera::io
