#include "jobs/stereo/recording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/wording.hpp"
#include "io/images/frame_files.hpp"
#include "io/images/image_file.hpp"
#include "jobs/summary_fields.hpp"
#include "stereo/tone_curve.hpp"

namespace tessera {
namespace {

constexpr std::array layout_names = {"separate", "side-by-side", "top-bottom"};

void check_sides(const io::Frames& left, const io::Frames& right) {
  if (left.layout.size != right.layout.size) {
    throw InputError(fmt::format("the sides differ in size: {} is {}, but {} is {}", left.input.string(),
                                 io::to_text(left.layout.size), right.input.string(), io::to_text(right.layout.size)));
  }
  for (const auto* side : {&left, &right}) {
    if (side->video.unplaced_frames == 0) continue;
    throw InputError(
        fmt::format("{}: {} dropped, and the file does not tell where (AVI with B-frames does not), so "
                    "the sides cannot be paired; record as MP4 or MKV, or without B-frames",
                    side->input.string(), counted(side->video.unplaced_frames, "frame was", "frames were")));
  }
  if (left.count() != right.count() && left.count() > 0 && right.count() > 0) {
    throw InputError(fmt::format("the sides differ in length: {} has {} frames, but {} has {}", left.input.string(),
                                 left.count(), right.input.string(), right.count()));
  }
}

}  // namespace

void declare_layout(Fields& fields, Layout& layout) {
  fields.choice("layout", layout, "Two inputs, or one whose frames hold the left side and then the right",
                {.words = words_of(layout_names)});
}

std::vector<Path> recording_files(const std::vector<Path>& inputs) {
  std::vector<Path> files;
  for (const auto& input : inputs) {
    if (!input.empty()) std::ranges::move(io::frame_files(input), std::back_inserter(files));
  }
  return files;
}

Schema disparity_schema() {
  return {dimension("frame", "frame of the recording"),
          {"images", {"frame"}, "file of the left side", ""},
          {"time", {"frame"}, "time since the first frame", "s"},
          {"disparity",
           {"frame", "y", "x"},
           "x in the left image less x in the right",
           "pixel",
           Role::map,
           SampleType::float32,
           "Disparity, in pixels"}};
}

Recording::Recording(const std::vector<Path>& inputs, Layout layout, const FindFrames& find_frames)
    : is_side_by_side_(layout == Layout::side_by_side) {
  const char* const name = layout_names.at(static_cast<int>(layout));
  const bool is_separate = layout == Layout::separate;
  if (is_separate && inputs.size() == 1) {
    throw InputError("RIGHT is missing; if one input holds both sides, give --layout side-by-side or top-bottom");
  }
  if (!is_separate && inputs.size() == 2) {
    throw InputError(fmt::format("--layout {} takes one input that holds both sides, not two", name));
  }
  for (const auto& input : inputs) inputs_.push_back(find_frames(input));
  side_ = inputs_.front().layout;
  if (is_separate) {
    check_sides(inputs_[0], inputs_[1]);
    return;
  }
  Index& halved = is_side_by_side_ ? side_.size.columns : side_.size.rows;
  if (halved % 2 != 0) {
    throw InputError(fmt::format("{}: is {}, which --layout {} cannot cut into sides of equal size",
                                 inputs.front().string(), io::to_text(side_.size), name));
  }
  halved /= 2;
}

Index Recording::decoding_bytes() const {
  // A decoder holds a frame of its own beside the one that it hands over.
  Index bytes = 0;
  for (const auto& input : inputs_) bytes += 2 * input.layout.bytes();
  return bytes;
}

void Recording::split(std::span<const std::uint8_t> both, std::span<std::uint8_t> left, std::span<std::uint8_t> right,
                      Index first_row) const {
  const Index columns = side_.size.columns;
  for (Index y = 0; y < std::ssize(left) / columns; ++y) {
    const std::uint8_t* row = &both[(first_row + y) * columns * (is_side_by_side_ ? 2 : 1)];
    std::copy_n(row, columns, &left[y * columns]);
    std::copy_n(row + (is_side_by_side_ ? columns : side_.size.pixels()), columns, &right[y * columns]);
  }
}

PairReader::PairReader(const Recording& recording, Index first, int threads) : recording_(recording) {
  const int each = std::max(1, threads / static_cast<int>(recording.inputs().size()));
  for (const auto& input : recording.inputs()) readers_.emplace_back(input, first, io::Colours::grey_will_do, each);
}

Image PairReader::read_input(std::size_t input, Index frame) {
  auto image = readers_[input].read(frame);
  const auto& frames = recording_.inputs()[input];
  if (image.layout.size != frames.layout.size) {
    throw InputError(fmt::format("{}: is {}, but the first frame is {}", frames.name(frame),
                                 io::to_text(image.layout.size), io::to_text(frames.layout.size)));
  }
  return image;
}

std::vector<Image> PairReader::read_inputs(Index frame) {
  // A video keeps each frame until it is asked for, so the second side is read even if the first fails.
  std::vector<Image> images;
  std::optional<InputError> failure;
  for (std::size_t input = 0; input < readers_.size(); ++input) {
    try {
      images.push_back(read_input(input, frame));
    } catch (const InputError& error) {
      if (!failure) failure = error;
    }
  }
  if (failure) throw InputError(*failure);
  return images;
}

void PairReader::read(Index frame, std::span<std::uint8_t> left, std::span<std::uint8_t> right, Index first_row) {
  auto decoded = read_inputs(frame);
  const std::span<const Image> images(decoded);
  const Index rows = std::ssize(left) / recording_.side().size.columns;
  const bool share_a_curve = images.front().layout.type == images.back().layout.type;
  const stereo::ToneCurve left_curve(share_a_curve ? images : images.first(1));
  if (images.size() == 1) {
    std::vector<std::uint8_t> both(images[0].layout.size.pixels());
    left_curve.apply(images[0], both);
    return recording_.split(both, left, right, first_row);
  }
  const auto right_curve = share_a_curve ? left_curve : stereo::ToneCurve(images.last(1));
  for (auto& image : decoded) {
    if (first_row > 0) std::copy(image.row(first_row), image.row(first_row + rows), image.row(0));
    image.layout.size.rows = rows;
    image.allocate();
  }
  left_curve.apply(images[0], left);
  right_curve.apply(images[1], right);
}

void add_frame_dimensions(engine::Result& result, const Recording& recording, ImageSize size) {
  result.add_counting_dimension("frame", recording.frames());
  result.add_image_dimensions(size.rows, size.columns);
  const auto& first = recording.inputs().front();
  if (!first.is_video()) {
    std::vector<std::string> names(first.count());
    for (Index frame = 0; frame < first.count(); ++frame) names[frame] = first.name(frame);
    result.add(result.spec("images"), std::move(names));
  } else if (const double seconds_per_tick = first.video.seconds_per_tick; seconds_per_tick > 0) {
    std::vector<double> seconds;
    for (const auto& frame : first.video.frames)
      seconds.push_back(static_cast<double>(frame.timestamp - first.video.frames.front().timestamp) * seconds_per_tick);
    result.add("time", seconds);
  }
}

Json record_frames(engine::Result& result, Team& team, const Recording& recording, engine::SkippedItems& skipped) {
  const engine::SkippedItems::Names names{"frame", "frame"};
  skipped.pool(team);
  skipped.refuse_if_all(recording.frames(), names);
  auto summary = skipped.report(result, names);
  Index bytes = 0;
  for (const auto& input : recording.inputs()) {
    bytes += input.count() * input.layout.bytes();
    add_warnings(summary, input.warnings);
  }
  summary.update({{"frames", recording.frames()}, {"input_bytes", bytes}});
  return summary;
}

}  // namespace tessera
