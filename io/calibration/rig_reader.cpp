#include "io/calibration/rig_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/images/image_file.hpp"

namespace tessera::io {
namespace {

using stereo::Distortion;

const char* name_of(Distortion model) { return stereo::distortion_names.at(static_cast<int>(model)); }

bool may_be_equidistant(const StatedCameras& stated) {
  return stated[0].may_be_equidistant && stated[1].may_be_equidistant;
}

std::array<stereo::Camera, 2> cameras_of(const StatedCameras& stated, bool as_equidistant) {
  std::array cameras = {stated[0].camera, stated[1].camera};
  for (auto& camera : cameras) camera.model = as_equidistant ? Distortion::equidistant : camera.model;
  return cameras;
}

}  // namespace

Index RigReader::count(const Names& names, std::size_t place, std::size_t length) const {
  const double value = entries_.numbers(names, {length})[place];
  if (value < 1 || value > max_image_side || value != std::trunc(value)) {
    entries_.refuse(fmt::format("{}: {} is not a number of pixels", names.front(), value));
  }
  return static_cast<Index>(value);
}

ImageSize RigReader::size_in(const Names& names) const {
  const ImageSize size{count(names, 1, 2), count(names, 0, 2)};
  with_prefix(entries_.path(), [&] { check_image_size(size); });
  return size;
}

void RigReader::check_size(ImageSize stated) const {
  if (stated == images_.size) return;
  entries_.refuse(fmt::format("is for {} images, but these are {}", to_text(stated), to_text(images_.size)));
}

void RigReader::check_size(const stereo::Pinhole& view, const std::string& prefix) const {
  const Names width = {prefix + "image_width", prefix + "width"};
  const Names height = {prefix + "image_height", prefix + "height"};
  const Names both = {prefix + "imageSize", prefix + "size", prefix + "resolution"};
  if (entries_.has(width) || entries_.has(height)) return check_size(ImageSize{count(height), count(width)});
  if (entries_.has(both)) return check_size(size_in(both));
  const auto is_central = [](double place, Index extent) { return std::abs(place / extent - 0.5) < 0.25; };
  if (is_central(view.cx, images_.size.columns) && is_central(view.cy, images_.size.rows)) return;
  entries_.refuse(fmt::format(
      "its principal point ({:.0f}, {:.0f}) suggests an image size of about {:.0f}x{:.0f}, but these images are {}; "
      "if it is right for them, add {} and {} to it",
      view.cx, view.cy, 2 * view.cx, 2 * view.cy, to_text(images_.size), width.front(), height.front()));
}

stereo::Pinhole RigReader::checked_pinhole(const Names& names, std::size_t length) const {
  const auto m = entries_.numbers(names, {length});
  const std::size_t row = length / 3;
  if (m[0] <= 0 || m[row + 1] <= 0 || m[2 * row] != 0 || m[2 * row + 1] != 0 || m[2 * row + 2] != 1) {
    entries_.refuse(
        fmt::format("{} is not a camera matrix, whose rows begin fx 0 cx, 0 fy cy and 0 0 1", names.front()));
  }
  return {m[0], m[row + 1], m[2], m[row + 2]};
}

stereo::Pinhole RigReader::pinhole(const Names& names) const { return checked_pinhole(names, 9); }

stereo::Pinhole RigReader::spelt_pinhole(const std::string& prefix) const {
  const auto part = [&](const char* name) { return entries_.number({prefix + name}); };
  const stereo::Pinhole view{part("fx"), part("fy"), part("cx"), part("cy")};
  if (view.fx <= 0 || view.fy <= 0) entries_.refuse(fmt::format("{}fx and fy must be above 0", prefix));
  return view;
}

Projection RigReader::projection(const Names& names) const {
  return {checked_pinhole(names, 12), entries_.numbers(names, {12})[3]};
}

stereo::Matrix3 RigReader::checked_rotation(const std::string& name, const double* rows, int stride) const {
  stereo::Matrix3 matrix;
  for (int entry = 0; entry < 9; ++entry) {
    const double* a = rows + Index{entry / 3} * stride;
    const double* b = rows + Index{entry % 3} * stride;
    if (!(std::abs(a[0] * b[0] + a[1] * b[1] + a[2] * b[2] - (a == b ? 1 : 0)) <= 1e-2)) {
      entries_.refuse(fmt::format("{} is not a rotation", name));
    }
    matrix[entry] = a[entry % 3];
  }
  return matrix;
}

stereo::Matrix3 RigReader::rotation(const Names& names) const {
  const auto r = entries_.numbers(names, {9, 3});
  return r.size() == 3 ? stereo::rotation_about({r[0], r[1], r[2]}) : checked_rotation(names.front(), r.data(), 3);
}

stereo::Pose RigReader::pose(const Names& names) const {
  const auto m = entries_.numbers(names, {16, 12});
  return {checked_rotation(names.front() + "'s upper left", m.data(), 4), {m[3], m[7], m[11]}};
}

RigReader::Model RigReader::model(const Names& names) const {
  const auto stated = entries_.word(names);
  if (!stated) return std::nullopt;
  auto word = lower_case(*stated);
  std::erase_if(word, [](char letter) { return letter == '-' || letter == '_' || letter == ' '; });
  const auto is_one_of = [&](const Names& words) { return std::ranges::count(words, word) > 0; };
  if (is_one_of({"equidistant", "equi", "fisheye", "kannalabrandt", "kannalabrandt8", "kannalabrandt4", "kb4"})) {
    return Distortion::equidistant;
  }
  if (is_one_of({"pinhole", "radtan", "radialtangential", "plumbbob", "rationalpolynomial", "brownconrady", "none"})) {
    return Distortion::pinhole;
  }
  entries_.refuse(fmt::format("{}: '{}' is not supported; the models are pinhole (radtan, plumb_bob) and equidistant",
                              names.front(), *stated));
}

StatedCamera RigReader::camera(const stereo::Pinhole& raw, std::vector<double> terms, Model model,
                               const std::string& name) const {
  if (model && asked_ && model != asked_) {
    entries_.refuse(fmt::format("its distortion is {}, but --distortion says {}", name_of(*model), name_of(*asked_)));
  }
  const bool has_four = terms.size() == 4;
  while (!terms.empty() && terms.back() == 0) terms.pop_back();
  StatedCamera stated{{.raw = raw, .model = model.value_or(asked_.value_or(Distortion::pinhole)), .rectified = {}},
                      has_four && !terms.empty() && !model && !asked_};
  if (stated.camera.model == Distortion::equidistant && terms.size() > 4) {
    entries_.refuse(fmt::format("{} has {} numbers, but the equidistant model has 4", name, terms.size()));
  }
  if (terms.size() > stated.camera.distortion.size()) {
    entries_.refuse(fmt::format("{} describes a tilted sensor, which is not supported", name));
  }
  std::ranges::copy(terms, stated.camera.distortion.begin());
  return stated;
}

StatedCamera RigReader::raw_camera(const CameraNames& names, Model model) const {
  const auto raw = pinhole(names.matrix);
  return camera(raw, entries_.numbers(names.distortion, {4, 5, 8, 12, 14}), model, names.distortion.front());
}

StatedCamera RigReader::spelt_camera(const stereo::Pinhole& raw, const std::string& prefix, Distortion model) const {
  const auto names = model == Distortion::equidistant ? Names{"k1", "k2", "k3", "k4"}
                                                      : Names{"k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"};
  std::vector<double> terms;
  for (const auto& name : names) terms.push_back(entries_.number_or({prefix + name}, 0));
  return camera(raw, terms, model, prefix);
}

StatedCamera RigReader::rectified_camera(const CameraNames& names, Model model) const {
  auto stated = raw_camera(names, model);
  stated.camera.rotation = rotation(names.rotation);
  stated.camera.rectified = projection(names.projection).view;
  return stated;
}

void RigReader::refuse_as_not_side_by_side() const {
  entries_.refuse("its second camera is not to the right of its first; calibrate the pair, with the left one first");
}

stereo::Rig RigReader::projected(const Projection& left, const Projection& right) const {
  const double shift = left.shift - right.shift;
  if (shift <= 0) refuse_as_not_side_by_side();
  const auto& view = left.view;
  return {std::nullopt, images_.size, view.fx, shift / view.fx, right.view.cx - view.cx, {view.cx, view.cy}};
}

Calibration RigReader::as_rectified(stereo::Rig rig, const StatedCameras& cameras) const {
  rig.cameras = cameras_of(cameras, false);
  Calibration calibration{rig};
  rig.cameras = cameras_of(cameras, true);
  if (may_be_equidistant(cameras)) calibration.equidistant_rig = rig;
  return calibration;
}

Calibration RigReader::aligned(const StatedCameras& cameras, const stereo::Pose& left_to_right) const {
  const auto& shift = left_to_right.shift;
  if (-shift[0] <= std::hypot(shift[1], shift[2])) refuse_as_not_side_by_side();
  std::vector<stereo::Rig> rigs;
  for (const bool as_equidistant : {false, true}) {
    if (as_equidistant && !may_be_equidistant(cameras)) break;
    auto turned = cameras_of(cameras, as_equidistant);
    stereo::align_cameras(turned, left_to_right, images_.size);
    const auto& view = turned[0].rectified;
    if (!(view.fx > 0 && std::isfinite(view.fx + view.cx + view.cy))) continue;
    rigs.push_back({turned, images_.size, view.fx, std::hypot(shift[0], shift[1], shift[2]), 0, {view.cx, view.cy}});
  }
  if (rigs.empty()) entries_.refuse("its cameras have no view in common; check their distortions and their rotation");
  return {rigs.front(), std::nullopt, rigs.size() == 2 ? std::optional(rigs.back()) : std::nullopt};
}

}  // namespace tessera::io
