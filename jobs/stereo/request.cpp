#include "jobs/stereo/request.hpp"

#include <fmt/core.h>

#include "io/calibration/calibration.hpp"
#include "stereo/range.hpp"

namespace tessera {
namespace {

using enum Parameter::Kind;

constexpr Index default_speckle_pixels = 30;

Parameter refinement(const char* name, const std::string& help) {
  return {.name = name,
          .kind = word,
          .default_value = "auto",
          .help = help + ". auto: on for sgm, off for census",
          .words = {"auto", "on", "off"}};
}

stereo::Search search_of(const Parameters& parameters, bool is_sgm, Index suggested_disparities) {
  const Index count = parameters.find<Index>("disparities").value_or(suggested_disparities);
  if (count > stereo::max_disparities) {
    throw InputError(fmt::format("the calibration asks for {} disparities, over the limit of {}; give --disparities",
                                 count, stereo::max_disparities));
  }
  const Index window = parameters.find<Index>("window").value_or(is_sgm ? 1 : 7);
  if (window % 2 == 0) throw InputError(fmt::format("--window {} has no centre; give an odd number", window));
  if (is_sgm && window > stereo::max_sgm_window) {
    throw InputError(fmt::format("--window {} is over sgm's limit of {}", window, stereo::max_sgm_window));
  }
  return {.least = static_cast<int>(parameters.get<Index>("min_disparity")),
          .count = static_cast<int>(count),
          .pattern = stereo::pattern_named(parameters.get<std::string>("pattern")),
          .window = static_cast<int>(window),
          .clip = static_cast<int>(parameters.find<Index>("clip").value_or(stereo::max_hamming_cost))};
}

bool takes_step(const Parameters& parameters, const char* step) {
  return parameters.is(step, "on") || (parameters.is("method", "sgm") && parameters.is(step, "auto"));
}

io::CalibrationOptions calibration_options(const Parameters& parameters) {
  io::CalibrationOptions options{.right_file = parameters.find<std::string>("right_calibration")};
  if (parameters.is("calibration_unit", "cm")) options.metres_per_unit = 1e-2;
  if (parameters.is("calibration_unit", "mm")) options.metres_per_unit = 1e-3;
  if (parameters.is("distortion", "pinhole")) options.distortion = stereo::Distortion::pinhole;
  if (parameters.is("distortion", "equidistant")) options.distortion = stereo::Distortion::equidistant;
  return options;
}

stereo::Settings settings_of(const Parameters& parameters, Index suggested_disparities) {
  const bool is_sgm = parameters.is("method", "sgm");
  const auto is_on = [&](const char* step) { return takes_step(parameters, step); };
  const auto number = [&](const char* name) { return static_cast<int>(parameters.get<Index>(name)); };
  if (is_sgm && number("p1") > number("p2")) {
    throw InputError(fmt::format("--p1 {} exceeds --p2 {}; a small step must not cost more than a jump", number("p1"),
                                 number("p2")));
  }
  const Index speckle = parameters.find<Index>("speckle").value_or(is_on("speckle") ? default_speckle_pixels : 0);
  return {.method = is_sgm ? stereo::Method::sgm : stereo::Method::census,
          .search = search_of(parameters, is_sgm, suggested_disparities),
          .smoothing = {parameters.is("paths", "8") ? 8 : 4, number("p1"), number("p2")},
          .refinement = {is_on("subpixel"), is_on("left_right_check"), static_cast<int>(speckle), is_on("fill"),
                         is_on("median")},
          .strip_rows = parameters.find<Index>("strip_rows").value_or(0)};
}

}  // namespace

std::vector<Parameter> stereo_parameters() {
  return with_common_parameters({
      layout_parameter(),
      {.name = "method",
       .kind = word,
       .default_value = "sgm",
       .help = "Semi-global matching, or the plain census pipeline",
       .words = {"sgm", "census"}},
      {.name = "disparities",
       .kind = integer,
       .default_value = "auto",
       .help = "How many to search. auto: a Middlebury calibration's ndisp, else what a coarse pass finds",
       .min = 1,
       .max = stereo::max_disparities,
       .words = {"auto"}},
      {.name = "min_disparity",
       .kind = integer,
       .default_value = "0",
       .help = "The first to search; it may be negative",
       .min = -max_image_side,
       .max = max_image_side},
      {.name = "pattern",
       .kind = word,
       .default_value = "checker24",
       .help = "Which of a pixel's 7x7 neighbours the census transform compares",
       .words = {stereo::pattern_names.begin(), stereo::pattern_names.end()}},
      {.name = "window",
       .kind = integer,
       .default_value = "auto",
       .help = "Side of the box over which costs are summed; odd. auto: 7 for census, 1 for sgm",
       .min = 1,
       .max = stereo::max_census_window,
       .words = {"auto"}},
      {.name = "clip",
       .kind = integer,
       .default_value = "off",
       .help = "Hamming distances saturate at this",
       .min = 1,
       .max = stereo::max_hamming_cost,
       .words = {"off"}},
      {.name = "paths", .kind = word, .default_value = "8", .help = "SGM's directions", .words = {"4", "8"}},
      {.name = "p1",
       .kind = integer,
       .default_value = "30",
       .help = "SGM's penalty for a step of one disparity; it falls at edges",
       .min = 0,
       .max = stereo::max_penalty},
      {.name = "p2",
       .kind = integer,
       .default_value = "100",
       .help = "SGM's penalty for a greater step; it falls at edges",
       .min = 0,
       .max = stereo::max_penalty},
      refinement("subpixel", "Interpolate to a sixteenth of a pixel"),
      refinement("left_right_check", "Drop a match if its right pixel has a cheaper one"),
      {.name = "speckle",
       .kind = integer,
       .default_value = "auto",
       .help = fmt::format("Drop patches of fewer pixels. on: {}. auto: on for sgm, off for census",
                           default_speckle_pixels),
       .min = 0,
       .max = max_image_pixels,
       .words = {"auto", "on", "off"}},
      refinement("fill", "Give a hole the disparity of the farther of its two ends"),
      refinement("median", "Take a median that keeps edges"),
      refinement("confidence", "Rate each pixel's match in /confidence"),
      {.name = "strip_rows",
       .kind = integer,
       .default_value = "auto",
       .help = "Rows of SGM's strips, without their overlap. auto: from the width and the disparities",
       .min = 1,
       .words = {"auto"}},
      {.name = "calibration",
       .help = "A file of OpenCV, Middlebury, KITTI, Kalibr, ROS, EuRoC, ZED or ORB-SLAM; rectifies raw pairs, and "
               "adds /depth",
       .takes_file = true},
      {.name = "right_calibration",
       .help = "The right camera's file, for ROS and EuRoC. Default: the left one's name, with right or cam1 in it",
       .takes_file = true},
      {.name = "distortion",
       .kind = word,
       .default_value = "auto",
       .help = "The model of four coefficients that the file does not label. auto: the one under which the rows match",
       .words = {"auto", "pinhole", "equidistant"}},
      {.name = "calibration_unit",
       .kind = word,
       .default_value = "m",
       .help = "The unit of length of a calibration, unless it is Middlebury's, KITTI's or a ZED's",
       .words = {"m", "cm", "mm"}},
      {.name = "write_rectified", .kind = flag, .help = "Store the grey images that were matched as /left and /right"},
      {.name = "truth",
       .help = "True disparities to score against: an image, or one for each frame",
       .takes_file = true},
      {.name = "truth_scale",
       .kind = real,
       .default_value = "auto",
       .help = "The truth's values are divided by this. auto: 256 for 16 bits, else 1",
       .min = 1e-6,
       .max = 1e6,
       .words = {"auto"}},
      {.name = "mask", .help = "Score only where this image, or each frame's, is white", .takes_file = true},
      {.name = "bad_error",
       .kind = real,
       .default_value = "1",
       .help = "A bad pixel is off by more than so many",
       .min = 0},
      {.name = "bad_error_percent",
       .kind = real,
       .default_value = "0",
       .help = "A bad pixel is also off by more than so many per cent of the truth",
       .min = 0},
  });
}

StereoRequest stereo_request(const Parameters& parameters, const ImageLayout& side) {
  StereoRequest request{{.raw_size = side.size,
                         .keeps_images = parameters.get<bool>("write_rectified"),
                         .rates_confidence = takes_step(parameters, "confidence")}};
  std::optional<Index> suggested;
  const auto options = calibration_options(parameters);
  if (const auto path = parameters.find<std::string>("calibration")) {
    const auto calibration = io::read_calibration(*path, side, options);
    request.work.rig = calibration.rig;
    request.equidistant_rig = calibration.equidistant_rig;
    suggested = calibration.disparities;
  } else if (options.right_file || options.distortion) {
    throw InputError(
        fmt::format("{} needs --calibration", options.right_file ? "--right-calibration" : "--distortion"));
  }
  request.work.settings = settings_of(parameters, suggested.value_or(stereo::RangeFinder::min_disparities));
  request.finds_range =
      parameters.is("disparities", "auto") && !suggested && stereo::RangeFinder::is_needed(request.work);
  return request;
}

std::vector<Path> calibration_files(const Parameters& parameters) {
  const auto path = parameters.find<std::string>("calibration");
  return path ? io::calibration_files(*path, calibration_options(parameters).right_file) : std::vector<Path>{};
}

}  // namespace tessera
