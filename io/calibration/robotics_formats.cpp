// The formats of Kalibr, EuRoC, ORB-SLAM and ZED cameras.

#include <fmt/format.h>

#include "base/text.hpp"
#include "io/calibration/formats.hpp"
#include "io/images/image_file.hpp"

namespace tessera::io {
namespace {

/// Kalibr and EuRoC describe a camera alike.
StatedCamera kalibr_camera(const RigReader& file, const std::string& prefix) {
  const auto& entries = file.entries();
  if (const auto kind = entries.word({prefix + "camera_model"}); kind && lower_case(*kind) != "pinhole") {
    entries.refuse(fmt::format("{}camera_model: '{}' is not supported; calibrate as pinhole-radtan or pinhole-equi",
                               prefix, *kind));
  }
  const auto model = file.model({prefix + "distortion_model"});
  const auto given = entries.numbers({prefix + "intrinsics"}, {4});
  if (given[0] <= 0 || given[1] <= 0) entries.refuse(prefix + "intrinsics: the focal lengths must be above 0");
  const stereo::Pinhole raw{given[0], given[1], given[2], given[3]};
  file.check_size(raw, prefix);
  const RigReader::Names terms = {prefix + "distortion_coeffs", prefix + "distortion_coefficients"};
  const bool is_ideal = entries.word({prefix + "distortion_model"}) == "none";
  return file.camera(raw, is_ideal ? std::vector<double>{} : entries.numbers(terms, {4, 5, 8}), model, terms.front());
}

/// ORB-SLAM2's matrices for rectifying.
Calibration orb_slam_matrices(const RigReader& file) {
  const auto camera_of = [&](const std::string& side) {
    const CameraNames names{{side + "K"}, {side + "D"}, {side + "R"}, {side + "P"}};
    file.check_size(file.pinhole(names.matrix), side);
    return file.rectified_camera(names, std::nullopt);
  };
  const StatedCameras cameras = {camera_of("LEFT."), camera_of("RIGHT.")};
  const auto left = file.projection({"LEFT.P"});
  return file.as_rectified(file.projected(left, file.projection({"RIGHT.P"})), cameras);
}

struct ZedMode {
  const char* name;
  ImageSize size;
};
constexpr std::array<ZedMode, 6> zed_modes = {{{"2K", {1242, 2208}},
                                               {"FHD1200", {1200, 1920}},
                                               {"FHD", {1080, 1920}},
                                               {"HD", {720, 1280}},
                                               {"SVGA", {600, 960}},
                                               {"VGA", {376, 672}}}};

std::vector<ZedMode> zed_modes_in(const CalibrationEntries& entries) {
  std::vector<ZedMode> found;
  for (const auto& mode : zed_modes) {
    if (entries.has({fmt::format("LEFT_CAM_{}.fx", mode.name)})) found.push_back(mode);
  }
  return found;
}

/// A factory's file has every mode of its camera. One with a single mode may have been written for any size.
std::string zed_mode_for(const RigReader& file) {
  const auto modes = zed_modes_in(file.entries());
  const auto size = file.images().size;
  const bool is_of_a_mode = std::ranges::count(zed_modes, size, &ZedMode::size) > 0;
  std::vector<std::string> sizes;
  for (const auto& mode : modes) {
    if (mode.size == size || (modes.size() == 1 && !is_of_a_mode)) return mode.name;
    sizes.push_back(to_text(mode.size));
  }
  file.entries().refuse(fmt::format("is for {} images, but these are {}", fmt::join(sizes, " or "), to_text(size)));
}

StatedCamera zed_camera(const RigReader& file, const std::string& side, const std::string& mode) {
  const auto& entries = file.entries();
  const auto section = fmt::format("{}_CAM_{}.", side, mode);
  const auto raw = file.spelt_pinhole(section);
  file.check_size(raw, section);
  // Later cameras have a finer model that serves all modes. A fisheye's has k4, but no tangential terms.
  const auto terms = entries.has({side + "_DISTO.k1"}) ? side + "_DISTO." : section;
  const bool is_fisheye = entries.has({terms + "k4"}) && !entries.has({terms + "p1", terms + "k5"});
  return file.spelt_camera(raw, terms, is_fisheye ? stereo::Distortion::equidistant : stereo::Distortion::pinhole);
}

}  // namespace

bool is_euroc_camera(const CalibrationEntries& entries) { return entries.has({"T_BS"}); }

Calibration read_euroc(const RigReader& left, const RigReader& right) {
  const StatedCameras cameras = {kalibr_camera(left, ""), kalibr_camera(right, "")};
  // T_BS takes a sensor's points to the body's.
  const auto left_to_body = left.pose({"T_BS"});
  return right.aligned(cameras, compose(left_to_body, inverse(right.pose({"T_BS"}))));
}

bool is_kalibr(const CalibrationEntries& entries) { return entries.has({"cam0.intrinsics"}); }

Calibration read_kalibr(const RigReader& file) {
  const auto& entries = file.entries();
  const StatedCameras cameras = {kalibr_camera(file, "cam0."), kalibr_camera(file, "cam1.")};
  const auto to_imu = [&](const std::string& camera) {
    const RigReader::Names from_imu = {camera + "T_cam_imu"};
    return entries.has(from_imu) ? inverse(file.pose(from_imu)) : file.pose({camera + "T_imu_cam"});
  };
  const RigReader::Names direct = {"cam1.T_cn_cnm1"};
  if (entries.has(direct) || !entries.has({"cam1.T_cam_imu", "cam1.T_imu_cam"})) {
    return file.aligned(cameras, file.pose(direct));
  }
  const auto left_to_imu = to_imu("cam0.");
  return file.aligned(cameras, compose(left_to_imu, inverse(to_imu("cam1."))));
}

bool is_orb_slam(const CalibrationEntries& entries) {
  return entries.has({"LEFT.K", "Camera.fx", "Camera1.fx"}) && !is_opencv(entries);
}

Calibration read_orb_slam(const RigReader& file) {
  const auto& entries = file.entries();
  if (entries.has({"LEFT.K"})) return orb_slam_matrices(file);
  const std::string first = entries.has({"Camera1.fx"}) ? "Camera1." : "Camera.";
  const auto left = file.spelt_pinhole(first);
  file.check_size(left, "Camera.");
  const RigReader::Names right_to_left = {"Stereo.T_c1_c2", "Tlr"};
  if (entries.word({"Camera.type"}) == "Rectified" || (!entries.has(right_to_left) && !entries.has({"Camera2.fx"}))) {
    const double shift =
        entries.has({"Stereo.b"}) ? left.fx * entries.number({"Stereo.b"}) : entries.number({"Camera.bf"});
    return {file.projected({left, 0}, {left, -shift})};
  }
  const auto model = file.model({"Camera.type"}).value_or(stereo::Distortion::pinhole);
  const StatedCameras cameras = {file.spelt_camera(left, first, model),
                                 file.spelt_camera(file.spelt_pinhole("Camera2."), "Camera2.", model)};
  return file.aligned(cameras, inverse(file.pose(right_to_left)));
}

bool is_zed(const CalibrationEntries& entries) { return !zed_modes_in(entries).empty(); }

Calibration read_zed(const RigReader& file) {
  const auto& entries = file.entries();
  const auto mode = zed_mode_for(file);
  const StatedCameras cameras = {zed_camera(file, "LEFT", mode), zed_camera(file, "RIGHT", mode)};
  const auto part = [&](const std::string& name) {
    return entries.number_or({"STEREO." + name + "_" + mode, "STEREO." + name}, 0);
  };
  constexpr double millimetre = 1e-3;
  const double baseline = entries.number({"STEREO.Baseline"});
  return file.aligned(cameras, {stereo::rotation_about({part("RX"), part("CV"), part("RZ")}),
                                {-baseline * millimetre, part("TY") * millimetre, part("TZ") * millimetre}});
}

}  // namespace tessera::io
