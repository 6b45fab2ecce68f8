#include "jobs/presentation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "io/images/image_file.hpp"
#include "jobs/presentations.hpp"
#include "jobs/stereo/left_colours.hpp"

namespace tessera {
namespace {

/// Makes NaN of `maps` wherever the pixel of the dataset `mask` is not from `min` to `max`.
void keep_where(io::MapStack& maps, const ResultView& result, const std::string& mask, double min, double max) {
  const auto masks = stored_maps(result, mask);
  if (masks.lines != maps.lines || masks.samples != maps.samples || masks.names.size() != maps.names.size())
    result.refuse_as_damaged(fmt::format("/{} should have the shape of the other maps", mask));
  maps.read = [read = maps.read, masks, min, max](Index plane, LineRange lines, float* values) {
    std::vector<float> values_of_mask(lines.count * masks.samples);
    masks.read(plane, lines, values_of_mask.data());
    read(plane, lines, values);
    for (const float value : values_of_mask) {
      if (!(value >= min && value <= max)) *values = NAN;
      ++values;
    }
  };
}

/// A file of numbers cannot mark a pixel as filled.
void leave_out_stereo_pixels(const Export& run, const Dataset& map, bool in_colours, io::MapStack& maps) {
  const auto& options = run.options;
  const auto source = run.result.path.string();
  if (options.max_depth && !run.result.has("depth"))
    throw InputError(fmt::format("--max-depth: {} has no depth; run stereo with --calibration", source));
  if (options.min_confidence && !run.result.has("confidence"))
    throw InputError(fmt::format("--min-confidence: {} has no /confidence; run stereo with --confidence on", source));
  if (map.name != "disparity" && map.name != "depth") return;
  if (!in_colours && !options.include_filled) keep_where(maps, run.result, "valid", 1, 1);
  if (options.max_depth) keep_where(maps, run.result, "depth", 0, *options.max_depth);
  if (options.min_confidence) keep_where(maps, run.result, "confidence", *options.min_confidence, 100);
}

/// KITTI's: 256 times the disparity, where 0 means none.
std::string to_kitti_png(const std::vector<float>& disparities, ImageSize size) {
  Image image{{size, 1, SampleType::uint16}, {}};
  image.allocate();
  std::ranges::transform(
      disparities, reinterpret_cast<std::uint16_t*>(image.bytes.data()), [](float disparity) -> std::uint16_t {
        if (std::isnan(disparity)) return 0;
        if (disparity < 0 || disparity >= 256)
          throw InputError(fmt::format(
              "KITTI's PNG holds disparities from 0 to under 256, not {}; export a .pfm, or give --colour", disparity));
        return std::clamp(std::lround(256 * disparity), 1L, 65535L);
      });
  return io::to_png(image);
}

/// The colours at the maps' pixels: from the left images, or, with a warning, from the result's grey /left or not at
/// all.
class Backdrop {
 public:
  /// The warning begins with `if_grey` or `if_none`.
  Backdrop(const Export& run, const char* if_grey, const char* if_none)
      : run_(run), if_grey_(if_grey), if_none_(if_none) {
    try {
      colours_.emplace(run.result);
    } catch (const InputError& error) {
      cause_ = error.what();
    }
  }

  /// Frames are quickest in order.
  std::optional<LeftColours::Planes> read(Index frame) {
    try {
      if (colours_) return colours_->read(frame);
    } catch (const InputError& error) {
      cause_ = error.what();
    }
    const bool has_grey = run_.result.has("left") && run_.result.shape("left") == run_.result.shape("disparity");
    if (!std::exchange(has_warned_, true)) {
      run_.warn(
          fmt::format("{}, since the images are not as the job read them: {}", has_grey ? if_grey_ : if_none_, cause_));
    }
    if (!has_grey) return std::nullopt;
    std::vector<std::uint8_t> grey;
    for (const float level : read_plane(stored_maps(run_.result, "left"), frame))
      grey.push_back(level > 0 ? static_cast<std::uint8_t>(std::min(level, 255.F)) : 0);
    return LeftColours::Planes{grey, grey, grey};
  }

 private:
  const Export& run_;
  const char* if_grey_;
  const char* if_none_;
  std::optional<LeftColours> colours_;
  std::string cause_;
  bool has_warned_ = false;
};

/// The chosen map in colours, with their scale, and `over_images` through which the left images' greys show.
void write_drawn_frames(const Export& run, bool over_images) {
  constexpr float opacity = 0.6F;
  const auto map = run.chosen(Role::map);
  const auto maps = run.maps(map, true);
  const auto range = run.colour_range(map);
  const ImageSize size{maps.lines, maps.samples};
  with_prefix(run.output, [&] { io::check_image_size(size); });
  std::optional<Backdrop> backdrop;
  if (over_images) backdrop.emplace(run, "the colours are drawn on /left", "the colours are drawn on no image");
  FrameWriter writer(run, first_input(run.result), maps.names.size() == 1);
  for (Index plane = 0; plane < std::ssize(maps.names); ++plane) {
    const auto values = read_plane(maps, plane);
    auto image = io::in_colours(values, size, range);
    const auto left = backdrop ? backdrop->read(run.options.index.value_or(plane)) : std::nullopt;
    for (Index pixel = 0; left && pixel < size.pixels(); ++pixel) {
      const auto grey = static_cast<float>((*left)[0][pixel] + 2 * (*left)[1][pixel] + (*left)[2][pixel]) / 4;
      for (auto& level : std::span(image.bytes).subspan(3 * pixel, 3))
        level = static_cast<std::byte>(grey +
                                       (std::isnan(values[pixel]) ? 0 : opacity) * (static_cast<float>(level) - grey));
    }
    io::draw_colour_bar(image, range, map.units == "pixel" ? "pixels" : map.units);
    writer.add(fmt::format("{:06}", plane), image);
  }
  writer.finish();
}

void write_stereo_png(const Export& run) {
  if (run.options.draw) return write_drawn_frames(run, true);
  const auto map = run.chosen(Role::map);
  map.name == "disparity" && !run.options.colour ? run.write_planes(run.maps(map), to_kitti_png)
                                                 : write_colour_maps(run);
}

void write_stereo_video(const Export& run) { write_drawn_frames(run, run.options.draw || !run.options.colour); }

void write_ply(const Export& run) {
  if (!run.result.has("depth"))
    throw InputError(fmt::format("{}: has no depth; run stereo with --calibration", run.result.path.string()));
  const double focal_px = run.result.number_attribute("focal_px");
  const std::array centre_px = {run.result.number_attribute("centre_x_px"), run.result.number_attribute("centre_y_px")};
  const auto maps = run.maps(run.result.declared("depth"));
  Backdrop backdrop(run, "the points are grey", "the points have no colour");
  Index next_frame = run.options.index.value_or(0);
  run.write_planes(maps, [&](const std::vector<float>& depths, ImageSize size) {
    const Index frame = next_frame++;
    const auto has_point = [](float depth) { return std::isfinite(depth) && depth > 0; };
    const Index points = std::ranges::count_if(depths, has_point);
    // A frame that the job skipped has no image to read.
    const auto colours = points > 0 ? backdrop.read(frame) : LeftColours::Planes{};
    auto file = fmt::format(
        "ply\nformat binary_{}_endian 1.0\ncomment metres from the left camera: x right, y down, z ahead\n"
        "element vertex {}\nproperty float x\nproperty float y\nproperty float z\n{}end_header\n",
        std::endian::native == std::endian::little ? "little" : "big", points,
        colours ? "property uchar red\nproperty uchar green\nproperty uchar blue\n" : "");
    for (Index pixel = 0; pixel < size.pixels(); ++pixel) {
      const float depth = depths[pixel];
      if (!has_point(depth)) continue;
      const auto across = [&](Index place, int axis) {
        return static_cast<float>((static_cast<double>(place) - centre_px[axis]) * depth / focal_px);
      };
      const std::array point = {across(pixel % size.columns, 0), across(pixel / size.columns, 1), depth};
      file.append(reinterpret_cast<const char*>(point.data()), sizeof(point));
      for (int channel = 0; colours && channel < 3; ++channel) file += static_cast<char>((*colours)[channel][pixel]);
    }
    return file;
  });
}

}  // namespace

Presentation stereo_presentation() {
  return {.formats = {{{".png"}, write_stereo_png}, {{".mp4"}, write_stereo_video}, {{".ply"}, write_ply}},
          .leave_out_pixels = leave_out_stereo_pixels};
}

Presentation ipu_presentation() { return {.formats = {{{".png"}, write_stereo_png}, {{".mp4"}, write_stereo_video}}}; }

}  // namespace tessera
