#include "jobs/stereo/left_colours.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "stereo/grey_pair.hpp"
#include "stereo/tone_curve.hpp"

namespace tessera {
namespace {

StereoOptions stored_options(const io::StoredResult& result) {
  const auto summary = result.json_attribute("summary");
  const auto parameters = result.json_attribute("parameters");
  if (!summary.is_object() || !parameters.is_object()) result.refuse_as_damaged("it does not say what made it");
  auto options = options_from<StereoOptions>({with_common_parameters(parameters_of<StereoOptions>()), parameters});
  if (summary.value("distortion", Json()) == "equidistant") options.distortion = "equidistant";
  return options;
}

std::vector<Path> stored_inputs(const io::StoredResult& result) {
  std::vector<Path> inputs;
  for (const auto& input : result.json_attribute("summary").value("inputs", Json())) {
    if (input.is_string()) inputs.emplace_back(input.get<std::string>());
  }
  if (inputs.empty() || inputs.size() > 2) result.refuse_as_damaged("it does not name its inputs");
  return inputs;
}

Image channel_of(const Image& image, int channel) {
  const auto& [size, channels, type] = image.layout;
  Image single{{size, 1, type}, {}};
  single.allocate();
  const Index bytes = sample_bytes(type);
  for (Index pixel = 0; pixel < size.pixels(); ++pixel) {
    std::memcpy(&single.bytes[pixel * bytes], &image.bytes[(pixel * channels + channel) * bytes], bytes);
  }
  return single;
}

}  // namespace

LeftColours::LeftColours(const io::StoredResult& result)
    : options_(stored_options(result)),
      recording_(stored_inputs(result), options_.layout, [](const Path& input) { return io::find_frames(input); }),
      reader_(recording_.inputs().front(), recording_.frames(), io::Colours::as_stored),
      rig_(options_.request(recording_.side()).work.rig.value_or(stereo::Rig{})) {
  const auto size = result.has("depth") ? rig_.size : recording_.side().size;
  if (result.shape("disparity") != std::vector{recording_.frames(), size.rows, size.columns}) {
    throw InputError(fmt::format("{}: has other frames now", recording_.inputs().front().input.string()));
  }
  if (!result.has("depth")) return;
  const auto is_stored = [&](const char* name, double value) {
    return std::abs(result.number_attribute(name) - value) < 1e-3;
  };
  if (!is_stored("focal_px", rig_.focal_px) || !is_stored("centre_x_px", rig_.centre_px.x)) {
    throw InputError("the calibration has changed");
  }
  for (Index y = 0; rig_.cameras && y < rig_.size.rows; ++y) {
    for (Index x = 0; x < rig_.size.columns; ++x) {
      raw_places_.push_back(raw_place(rig_.cameras->front(), {static_cast<double>(x), static_cast<double>(y)}));
    }
  }
}

std::vector<std::uint8_t> LeftColours::left_side_of(std::vector<std::uint8_t> plane) const {
  const auto size = recording_.side().size;
  if (recording_.inputs().size() == 1) {
    std::vector<std::uint8_t> left(size.pixels());
    std::vector<std::uint8_t> right(size.pixels());
    recording_.split(plane, left, right);
    plane = std::move(left);
  }
  if (raw_places_.empty()) return plane;
  std::vector<std::uint8_t> rectified;
  for (const auto& place : raw_places_) rectified.push_back(stereo::sample_at(plane, size, place));
  return rectified;
}

LeftColours::Planes LeftColours::read(Index frame) {
  const auto& input = recording_.inputs().front();
  const auto image = reader_.read(frame);
  if (image.layout.size != input.layout.size) throw InputError(input.name(frame) + ": has another size now");
  const stereo::ToneCurve curve({&image, 1});
  Planes planes;
  for (int channel = 0; channel < image.layout.channels; ++channel) {
    std::vector<std::uint8_t> plane(image.layout.size.pixels());
    curve.apply(channel_of(image, channel), plane);
    planes[channel] = left_side_of(std::move(plane));
  }
  if (image.layout.channels == 1) planes[1] = planes[2] = planes[0];
  return planes;
}

}  // namespace tessera
