#include "io/calibration/calibration.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "io/calibration/entries.hpp"
#include "io/images/image_file.hpp"

namespace tessera::io {
namespace {

using Names = CalibrationEntries::Names;
using stereo::Camera;
using stereo::Pinhole;
using stereo::Rig;

/// What a file calls the entries of one camera.
struct CameraNames {
  Names matrix;
  Names distortion;
  Names rotation;
  Names projection;
};
using RigNames = std::array<CameraNames, 2>;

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

class RigReader {
 public:
  RigReader(const CalibrationEntries& entries, const ImageLayout& images) : entries_(entries), images_(images) {}

  [[nodiscard]] Calibration middlebury() const {
    const auto left = pinhole({"cam0"}, 9);
    const auto right = pinhole({"cam1"}, 9);
    check_size(left);
    constexpr double metres_per_millimetre = 1e-3;
    Calibration calibration{{std::nullopt,
                             images_.size,
                             left.fx,
                             entries_.number({"baseline"}) * metres_per_millimetre,
                             entries_.has({"doffs"}) ? entries_.number({"doffs"}) : right.cx - left.cx,
                             {left.cx, left.cy}}};
    if (entries_.has({"ndisp"})) calibration.disparities = count({"ndisp"}, 0, 1);
    return calibration;
  }

  [[nodiscard]] Rig kitti() const {
    const bool has_grey_pair = entries_.has(kitti_names(0).projection);
    const int first = (images_.channels == 3 && entries_.has(kitti_names(2).projection)) || !has_grey_pair ? 2 : 0;
    const RigNames names = {kitti_names(first), kitti_names(first + 1)};
    const Names raw_size = {fmt::format("S_0{}", first)};
    const Names rectified_size = {fmt::format("S_rect_0{}", first)};
    auto rig = projected(names);
    if (!entries_.has(rectified_size)) {
      check_size(pinhole(names[0].projection, 12));
    } else if (entries_.has(raw_size) && size_in(raw_size) == images_.size && size_in(rectified_size) != images_.size) {
      rig.size = size_in(rectified_size);
      rig.cameras = {rectified_camera(names[0]), rectified_camera(names[1])};
    } else {
      check_size(size_in(rectified_size));
    }
    return rig;
  }

  [[nodiscard]] Rig opencv(const RigNames& names) const {
    const auto is_given = [&](Names CameraNames::*entry) {
      return entries_.has(names[0].*entry) || entries_.has(names[1].*entry);
    };
    if (!is_given(&CameraNames::matrix)) {
      if (is_given(&CameraNames::rotation)) {
        throw InputError(
            "has R1 and R2, but lacks M1, D1, M2 and D2; join the intrinsics and the extrinsics in one file");
      }
      check_size(pinhole(names[0].projection, 12));
      return projected(names);
    }
    check_size(pinhole(names[0].matrix, 9));
    if (is_given(&CameraNames::projection) && is_given(&CameraNames::rotation)) {
      auto rig = projected(names);
      rig.cameras = {rectified_camera(names[0]), rectified_camera(names[1])};
      return rig;
    }
    std::array cameras = {raw_camera(names[0]), raw_camera(names[1])};
    const auto shift = entries_.numbers({"T"}, {3});
    if (-shift[0] <= std::hypot(shift[1], shift[2])) throw not_side_by_side();
    stereo::align_cameras(cameras, rotation({"R"}), {shift[0], shift[1], shift[2]}, images_.size);
    const auto& view = cameras[0].rectified;
    const double focal = view.fx;
    if (!(focal > 0 && std::isfinite(focal)))
      throw InputError("its cameras have no view in common; check D1, D2 and R");
    return {cameras, images_.size, focal, std::hypot(shift[0], shift[1], shift[2]), 0, {view.cx, view.cy}};
  }

 private:
  static InputError not_side_by_side() {
    return InputError("its second camera is not to the right of its first; calibrate with the left one first");
  }

  [[nodiscard]] Index count(const Names& names, std::size_t place, std::size_t length) const {
    const double value = entries_.numbers(names, {length})[place];
    if (value < 1 || value > max_image_side || value != std::trunc(value)) {
      throw InputError(fmt::format("{}: {} is not a number of pixels", names.front(), value));
    }
    return static_cast<Index>(value);
  }

  [[nodiscard]] ImageSize size_in(const Names& names) const {
    const ImageSize size{count(names, 1, 2), count(names, 0, 2)};
    check_image_size(size);
    return size;
  }

  void check_size(ImageSize stated) const {
    if (stated == images_.size) return;
    throw InputError(fmt::format("is for {} images, but these are {}", to_text(stated), to_text(images_.size)));
  }

  /// Where the file gives no size, a principal point outside the middle half of the image betrays a wrong one.
  void check_size(const Pinhole& left) const {
    const Names width = {"image_width", "width"};
    const Names height = {"image_height", "height"};
    const Names both = {"imageSize", "size", "resolution"};
    if (entries_.has(width) || entries_.has(height))
      return check_size(ImageSize{count(height, 0, 1), count(width, 0, 1)});
    if (entries_.has(both)) return check_size(size_in(both));
    const auto is_central = [](double place, Index extent) { return std::abs(place / extent - 0.5) < 0.25; };
    if (is_central(left.cx, images_.size.columns) && is_central(left.cy, images_.size.rows)) return;
    throw InputError(fmt::format(
        "its principal point ({:.0f}, {:.0f}) suggests an image size of about {:.0f}x{:.0f}, but these images are {}; "
        "if it is right for them, add image_width and image_height to it",
        left.cx, left.cy, 2 * left.cx, 2 * left.cy, to_text(images_.size)));
  }

  /// From a 3x3 or a 3x4 matrix.
  [[nodiscard]] Pinhole pinhole(const Names& names, std::size_t length) const {
    const auto m = entries_.numbers(names, {length});
    const std::size_t row = length / 3;
    if (m[0] <= 0 || m[row + 1] <= 0 || m[2 * row] != 0 || m[2 * row + 1] != 0 || m[2 * row + 2] != 1) {
      throw InputError(
          fmt::format("{} is not a camera matrix, whose rows begin fx 0 cx, 0 fy cy and 0 0 1", names.front()));
    }
    return {m[0], m[row + 1], m[2], m[row + 2]};
  }

  /// From a matrix or a Rodrigues vector.
  [[nodiscard]] stereo::Matrix3 rotation(const Names& names) const {
    const auto r = entries_.numbers(names, {9, 3});
    if (r.size() == 3) return stereo::rotation_about({r[0], r[1], r[2]});
    for (int pair = 0; pair < 9; ++pair) {
      const double* a = &r[pair - pair % 3];
      const double* b = &r[std::size_t{3} * (pair % 3)];
      if (std::abs(a[0] * b[0] + a[1] * b[1] + a[2] * b[2] - (a == b ? 1 : 0)) > 1e-2) {
        throw InputError(fmt::format("{} is not a rotation", names.front()));
      }
    }
    stereo::Matrix3 matrix{};
    std::ranges::copy(r, matrix.begin());
    return matrix;
  }

  [[nodiscard]] Camera raw_camera(const CameraNames& names) const {
    Camera camera;
    camera.raw = pinhole(names.matrix, 9);
    const auto terms = entries_.numbers(names.distortion, {4, 5, 8, 12, 14});
    if (terms.size() == 14 && (terms[12] != 0 || terms[13] != 0)) {
      throw InputError(fmt::format("{} describes a tilted sensor, which is not supported", names.distortion.front()));
    }
    std::copy_n(terms.begin(), std::min(terms.size(), camera.distortion.size()), camera.distortion.begin());
    return camera;
  }

  [[nodiscard]] Camera rectified_camera(const CameraNames& names) const {
    auto camera = raw_camera(names);
    camera.rotation = rotation(names.rotation);
    camera.rectified = pinhole(names.projection, 12);
    return camera;
  }

  /// The rectified cameras, from their projection matrices.
  [[nodiscard]] Rig projected(const RigNames& names) const {
    const auto left = pinhole(names[0].projection, 12);
    const auto right = pinhole(names[1].projection, 12);
    const double shift =
        entries_.numbers(names[0].projection, {12})[3] - entries_.numbers(names[1].projection, {12})[3];
    if (shift <= 0) throw not_side_by_side();
    return {std::nullopt, images_.size, left.fx, shift / left.fx, right.cx - left.cx, {left.cx, left.cy}};
  }

  const CalibrationEntries& entries_;
  const ImageLayout& images_;
};

Calibration interpret(const CalibrationEntries& entries, const ImageLayout& images, double metres_per_opencv_unit) {
  const RigReader reader(entries, images);
  if (entries.has({"cam0", "cam1"})) return reader.middlebury();
  if (entries.has({"P0", "P3", "P_rect_00", "P_rect_02"})) return {reader.kitti()};
  const RigNames names = {opencv_names("1", "Left"), opencv_names("2", "Right")};
  if (!entries.has(names[0].matrix) && !entries.has(names[1].matrix) && !entries.has(names[0].projection)) {
    throw InputError(
        "is not a stereo calibration, which has OpenCV's M1, D1, M2, D2, R and T, Middlebury's cam0, cam1 and "
        "baseline, or KITTI's P0 and P1");
  }
  auto rig = reader.opencv(names);
  rig.baseline_m *= metres_per_opencv_unit;
  return {rig};
}

}  // namespace

Calibration read_calibration(const Path& path, const ImageLayout& images, double metres_per_opencv_unit) {
  const auto text = read_text(path, 4 * mebibyte);
  return with_prefix(path, [&] {
    auto calibration = interpret(CalibrationEntries(text, path.extension()), images, metres_per_opencv_unit);
    if (calibration.rig.baseline_m <= 0) throw InputError("its baseline is not above 0");
    return calibration;
  });
}

}  // namespace tessera::io
