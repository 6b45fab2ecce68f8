#include "jobs/stereo/options.hpp"

#include <fmt/core.h>

#include "io/calibration/calibration.hpp"
#include "stereo/range.hpp"

namespace tessera {
namespace {

constexpr Index default_speckle_pixels = 30;

bool takes_step(const StereoOptions& options, StereoOptions::Step step) {
  using enum StereoOptions::Step;
  return step == on || (step == for_sgm && options.settings.method == stereo::Method::sgm);
}

io::CalibrationOptions calibration_options(const StereoOptions& options) {
  const auto& unit = options.calibration_unit;
  io::CalibrationOptions reading;
  if (unit != "auto") reading.metres_per_unit = unit == "mm" ? 1e-3 : unit == "cm" ? 1e-2 : 1;
  if (!options.right_calibration.empty()) reading.right_file = options.right_calibration;
  if (options.distortion == "pinhole") reading.distortion = stereo::Distortion::pinhole;
  if (options.distortion == "equidistant") reading.distortion = stereo::Distortion::equidistant;
  return reading;
}

stereo::Settings whole_settings(const StereoOptions& options, Index disparities) {
  auto settings = options.settings;
  auto& [method, search, smoothing, refinement, strip_rows] = settings;
  const bool is_sgm = method == stereo::Method::sgm;
  if (is_sgm && smoothing.p1 > smoothing.p2) {
    throw InputError(fmt::format("--p1 {} exceeds --p2 {}; a small step must not cost more than a jump", smoothing.p1,
                                 smoothing.p2));
  }
  if (disparities > stereo::max_disparities) {
    throw InputError(fmt::format("the calibration asks for {} disparities, over the limit of {}; give --disparities",
                                 disparities, stereo::max_disparities));
  }
  search.count = static_cast<int>(disparities);
  search.clip = static_cast<int>(options.clip.value_or(search.clip));
  search.window = static_cast<int>(options.window.value_or(is_sgm ? 1 : 7));
  if (search.window % 2 == 0)
    throw InputError(fmt::format("--window {} has no centre; give an odd number", search.window));
  if (is_sgm && search.window > stereo::max_sgm_window)
    throw InputError(fmt::format("--window {} is over sgm's limit of {}", search.window, stereo::max_sgm_window));
  const bool drops_speckles = options.speckle.text == "on" || (is_sgm && options.speckle.text == "auto");
  refinement = {takes_step(options, options.subpixel), takes_step(options, options.left_right_check),
                static_cast<int>(options.speckle.number.value_or(drops_speckles ? default_speckle_pixels : 0)),
                takes_step(options, options.fill), takes_step(options, options.median)};
  strip_rows = options.strip_rows.value_or(0);
  return settings;
}

}  // namespace

void StereoOptions::declare(Fields& fields) {
  const auto add_step = [&](const char* name, Step& step, const std::string& help) {
    fields.choice(name, step, help + ". auto: on for sgm, off for census", {.words = {"auto", "on", "off"}});
  };
  auto& [method, search, smoothing, refinement, rows] = settings;
  declare_layout(fields, layout);
  fields.choice("method", method, "Semi-global matching, or the plain census pipeline",
                {.words = words_of(stereo::method_names)});
  fields.add("disparities", disparities,
             "How many to search. auto: a Middlebury calibration's ndisp, else what a coarse pass finds",
             {1, stereo::max_disparities, {"auto"}});
  fields.add("min_disparity", search.first, "The first to search; it may be negative",
             {-max_image_side, max_image_side});
  fields.choice("pattern", search.pattern, "Which of a pixel's 7x7 neighbours the census transform compares",
                {.words = words_of(stereo::pattern_names)});
  fields.add("window", window, "Side of the box over which costs are summed; odd. auto: 7 for census, 1 for sgm",
             {1, stereo::max_census_window, {"auto"}});
  fields.add("clip", clip, "Hamming distances saturate at this", {1, stereo::max_hamming_cost, {"off"}});
  auto paths = std::to_string(smoothing.paths);
  fields.choice("paths", paths, "SGM's directions", {.words = {"4", "8"}});
  smoothing.paths = std::stoi(paths);
  fields.add("p1", smoothing.p1, "SGM's penalty for a step of one disparity; it falls at edges",
             {0, stereo::max_penalty});
  fields.add("p2", smoothing.p2, "SGM's penalty for a greater step; it falls at edges", {0, stereo::max_penalty});
  add_step("subpixel", subpixel, "Interpolate to a sixteenth of a pixel");
  add_step("left_right_check", left_right_check, "Drop a match if its right pixel has a cheaper one");
  fields.add(
      "speckle", speckle,
      fmt::format("Drop patches of fewer pixels. on: {}. auto: on for sgm, off for census", default_speckle_pixels),
      {0, max_image_pixels, {"auto", "on", "off"}});
  add_step("fill", fill, "Give a hole the disparity of the farther of its two ends");
  add_step("median", median, "Take a median that keeps edges");
  add_step("confidence", confidence, "Rate each pixel's match in /confidence");
  fields.add("strip_rows", strip_rows,
             "Rows of SGM's strips, without their overlap. auto: from the width and the disparities",
             {.min = 1, .words = {"auto"}});
  fields.add(
      "calibration", calibration,
      "A file of OpenCV, Middlebury, KITTI, Kalibr, ROS, EuRoC, ZED or ORB-SLAM; rectifies raw pairs, and adds /depth");
  fields.add("right_calibration", right_calibration,
             "The right camera's file, for ROS and EuRoC. Default: the left one's name, with right or cam1 in it");
  fields.choice("distortion", distortion,
                "The model of four coefficients that the file does not label. auto: the one under which the rows match",
                {.words = {"auto", "pinhole", "equidistant"}});
  fields.choice("calibration_unit", calibration_unit,
                "The unit of length of a calibration, unless it is Middlebury's, KITTI's or a ZED's. auto: metres, if "
                "the baseline is at most 3",
                {.words = {"auto", "m", "cm", "mm"}});
  fields.add("write_rectified", write_rectified, "Store the grey images that were matched as /left and /right");
  fields.add("truth", truth, "True disparities to score against: an image, or one for each frame");
  fields.add("truth_scale", truth_scale, "The truth's values are divided by this. auto: 256 for 16 bits, else 1",
             {1e-6, 1e6, {"auto"}});
  fields.add("mask", mask, "Score only where this image, or each frame's, is white");
  fields.add("bad_error", tolerance.pixels, "A bad pixel is off by more than so many", {.min = 0});
  fields.add("bad_error_percent", tolerance.percent,
             "A bad pixel is also off by more than so many per cent of the truth", {.min = 0});
}

StereoRequest StereoOptions::request(const ImageLayout& side) const {
  StereoRequest made{
      {.raw_size = side.size, .keeps_images = write_rectified, .rates_confidence = takes_step(*this, confidence)}};
  auto known_range = disparities;
  if (const auto reading = calibration_options(*this); !calibration.empty()) {
    const auto found = io::read_calibration(calibration, side, reading);
    made.work.rig = found.rig;
    made.equidistant_rig = found.equidistant_rig;
    if (!known_range) known_range = found.disparities;
  } else if (reading.right_file || reading.distortion) {
    throw InputError(
        fmt::format("{} needs --calibration", reading.right_file ? "--right-calibration" : "--distortion"));
  }
  made.work.settings = whole_settings(*this, known_range.value_or(stereo::RangeFinder::min_disparities));
  made.finds_range = !known_range && stereo::RangeFinder::is_needed(made.work);
  return made;
}

std::vector<Path> StereoOptions::calibration_files() const {
  if (calibration.empty()) return {};
  return io::calibration_files(calibration, calibration_options(*this).right_file);
}

}  // namespace tessera
