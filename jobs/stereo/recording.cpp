#include "jobs/stereo/recording.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/images/frame_files.hpp"
#include "io/images/image_file.hpp"
#include "stereo/tone_curve.hpp"

namespace tessera {
namespace {

void check_sides(const io::Frames& left, const io::Frames& right) {
  if (left.layout.size != right.layout.size) {
    throw InputError(fmt::format("the sides differ in size: {} is {}, but {} is {}", left.input.string(),
                                 io::to_text(left.layout.size), right.input.string(), io::to_text(right.layout.size)));
  }
  for (const auto* side : {&left, &right}) {
    if (side->video.unplaced_frames == 0) continue;
    throw InputError(
        fmt::format("{}: {} frame(s) were dropped, and the file does not tell where (AVI with B-frames does not), so "
                    "the sides cannot be paired; record as MP4 or MKV, or without B-frames",
                    side->input.string(), side->video.unplaced_frames));
  }
  if (left.count() != right.count() && left.count() > 0 && right.count() > 0) {
    throw InputError(fmt::format("the sides differ in length: {} has {} frames, but {} has {}", left.input.string(),
                                 left.count(), right.input.string(), right.count()));
  }
}

}  // namespace

Parameter layout_parameter() {
  return {.name = "layout",
          .kind = Parameter::Kind::word,
          .default_value = "separate",
          .help = "Two inputs, or one whose frames hold the left side and then the right",
          .words = {"separate", "side-by-side", "top-bottom"}};
}

std::vector<Path> recording_files(const Task& task, const std::vector<std::string>& parameters) {
  auto named = task.inputs;
  for (const auto& name : parameters) {
    if (const auto path = task.parameters.find<std::string>(name)) named.emplace_back(*path);
  }
  std::vector<Path> files;
  for (const auto& input : named) std::ranges::move(io::frame_files(input), std::back_inserter(files));
  return files;
}

Recording::Recording(const Task& task, const FindFrames& find_frames)
    : is_side_by_side_(task.parameters.is("layout", "side-by-side")) {
  const auto& layout = task.parameters.get<std::string>("layout");
  const bool is_separate = layout == "separate";
  if (is_separate && task.inputs.size() == 1) {
    throw InputError("RIGHT is missing; if one input holds both sides, give --layout side-by-side or top-bottom");
  }
  if (!is_separate && task.inputs.size() == 2) {
    throw InputError(fmt::format("--layout {} takes one input that holds both sides, not two", layout));
  }
  for (const auto& input : task.inputs) inputs_.push_back(find_frames(input));
  side_ = inputs_.front().layout;
  if (is_separate) {
    check_sides(inputs_[0], inputs_[1]);
    return;
  }
  Index& halved = is_side_by_side_ ? side_.size.columns : side_.size.rows;
  if (halved % 2 != 0) {
    throw InputError(fmt::format("{}: is {}, which --layout {} cannot cut into sides of equal size",
                                 task.inputs.front().string(), io::to_text(side_.size), layout));
  }
  halved /= 2;
}

Index Recording::bytes() const {
  Index bytes = 0;
  for (const auto& input : inputs_) bytes += input.count() * input.layout.bytes();
  return bytes;
}

std::vector<std::string> Recording::warnings() const {
  std::vector<std::string> all;
  for (const auto& input : inputs_) all.insert(all.end(), input.warnings.begin(), input.warnings.end());
  return all;
}

Index Recording::decoding_bytes() const {
  // A decoder holds a frame of its own beside the one that it hands over.
  Index bytes = 0;
  for (const auto& input : inputs_) bytes += 2 * input.layout.bytes();
  return bytes;
}

void Recording::split(std::span<const std::uint8_t> both, std::span<std::uint8_t> left,
                      std::span<std::uint8_t> right) const {
  const auto run = is_side_by_side_ ? static_cast<std::size_t>(side_.size.columns) : left.size();
  for (std::size_t start = 0; start < left.size(); start += run) {
    std::copy_n(&both[2 * start], run, &left[start]);
    std::copy_n(&both[2 * start + run], run, &right[start]);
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

void PairReader::to_sides(std::span<const Image> images, std::span<std::uint8_t> left,
                          std::span<std::uint8_t> right) const {
  if (images.size() == 1) {
    std::vector<std::uint8_t> both(2 * left.size());
    stereo::ToneCurve(images).apply(images[0], both);
    recording_.split(both, left, right);
  } else if (images[0].layout.type == images[1].layout.type) {
    const stereo::ToneCurve curve(images);
    curve.apply(images[0], left);
    curve.apply(images[1], right);
  } else {
    stereo::ToneCurve(images.first(1)).apply(images[0], left);
    stereo::ToneCurve(images.last(1)).apply(images[1], right);
  }
}

void PairReader::read(Index frame, std::span<std::uint8_t> left, std::span<std::uint8_t> right) {
  to_sides(read_inputs(frame), left, right);
}

stereo::GreyPair PairReader::read(Index frame) {
  const auto images = read_inputs(frame);
  const auto size = recording_.side().size;
  stereo::GreyPair pair{size, std::vector<std::uint8_t>(size.pixels()), std::vector<std::uint8_t>(size.pixels())};
  to_sides(images, pair.left, pair.right);
  return pair;
}

}  // namespace tessera
