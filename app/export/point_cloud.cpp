#include "app/export/point_cloud.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "io/export/maps.hpp"

namespace tessera {

PointClouds::PointClouds(const Export& run)
    : run_(run),
      focal_px_(run.result.number_attribute("focal_px")),
      centre_px_{run.result.number_attribute("centre_x_px"), run.result.number_attribute("centre_y_px")} {
  try {
    colours_ = std::make_unique<LeftColours>(run.result);
  } catch (const InputError& error) {
    why_no_inputs_ = error.what();
  }
}

std::optional<LeftColours::Planes> PointClouds::colours_of(Index frame, ImageSize size) {
  auto cause = why_no_inputs_.value_or("");
  try {
    if (colours_) return colours_->read(frame);
  } catch (const InputError& error) {
    cause = error.what();
  }
  const bool has_grey = run_.result.has("left") && run_.result.shape("left") == run_.result.shape("depth");
  if (!std::exchange(has_warned_, true) && !run_.parameters.get<bool>("quiet")) {
    fmt::print(stderr, "tessera: warning: the points {}, since the images are not as the job read them: {}\n",
               has_grey ? "are grey" : "have no colour", cause);
  }
  if (!has_grey) return std::nullopt;
  std::vector<std::uint8_t> grey(size.pixels());
  std::ranges::transform(read_plane(stored_maps(run_.result, "left"), frame), grey.begin(),
                         [](float level) { return level > 0 ? static_cast<std::uint8_t>(std::min(level, 255.F)) : 0; });
  return LeftColours::Planes{grey, grey, grey};
}

std::string PointClouds::to_ply(Index frame, const std::vector<float>& depths, ImageSize size) {
  const auto has_point = [](float depth) { return std::isfinite(depth) && depth > 0; };
  const Index points = std::ranges::count_if(depths, has_point);
  // A frame that the job skipped has no image to read.
  const auto colours = points > 0 ? colours_of(frame, size) : LeftColours::Planes{};
  auto file = fmt::format(
      "ply\nformat binary_{}_endian 1.0\ncomment metres from the left camera: x right, y down, z ahead\n"
      "element vertex {}\nproperty float x\nproperty float y\nproperty float z\n{}end_header\n",
      std::endian::native == std::endian::little ? "little" : "big", points,
      colours ? "property uchar red\nproperty uchar green\nproperty uchar blue\n" : "");
  for (Index pixel = 0; pixel < size.pixels(); ++pixel) {
    const float depth = depths[pixel];
    if (!has_point(depth)) continue;
    const auto across = [&](Index place, int axis) {
      return static_cast<float>((static_cast<double>(place) - centre_px_[axis]) * depth / focal_px_);
    };
    const std::array point = {across(pixel % size.columns, 0), across(pixel / size.columns, 1), depth};
    file.append(reinterpret_cast<const char*>(point.data()), sizeof(point));
    for (int channel = 0; colours && channel < 3; ++channel) file += static_cast<char>((*colours)[channel][pixel]);
  }
  return file;
}

}  // namespace tessera
