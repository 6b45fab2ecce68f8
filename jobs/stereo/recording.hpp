#pragma once

#include <deque>
#include <functional>

#include "base/job.hpp"
#include "io/images/frames.hpp"
#include "stereo/grey_pair.hpp"

namespace tessera {

/// `--layout`, which says how a task's inputs hold the two sides.
Parameter layout_parameter();

/// The files of a task's inputs, and those that these of its parameters name.
std::vector<Path> recording_files(const Task& task, const std::vector<std::string>& parameters);

/// The pairs of a task: two inputs, or one whose frames hold both sides.
class Recording {
 public:
  using FindFrames = std::function<io::Frames(const Path&)>;

  /// Refuses sides of different size or length.
  Recording(const Task& task, const FindFrames& find_frames);

  /// 0 for a video that was only peeked at.
  [[nodiscard]] Index frames() const { return inputs_.front().count(); }
  /// Of the left side alone.
  [[nodiscard]] const ImageLayout& side() const { return side_; }
  [[nodiscard]] const std::vector<io::Frames>& inputs() const { return inputs_; }
  /// Of all frames, decoded.
  [[nodiscard]] Index bytes() const;
  [[nodiscard]] std::vector<std::string> warnings() const;
  /// What decoding one pair takes.
  [[nodiscard]] Index decoding_bytes() const;
  /// Copies each side's grey levels out of a frame that holds both.
  void split(std::span<const std::uint8_t> both, std::span<std::uint8_t> left, std::span<std::uint8_t> right) const;

 private:
  std::vector<io::Frames> inputs_;
  ImageLayout side_;
  bool is_side_by_side_;
};

/// Decodes the pairs of a run that starts at `first`. Threads may share it.
class PairReader {
 public:
  PairReader(const Recording& recording, Index first, int threads);
  /// For frames that are far apart. A video's are quickest in order, and those in between are not kept.
  static PairReader for_samples(const Recording& recording, int threads) {
    return {recording, recording.frames(), threads};
  }

  /// Both sides as 8-bit grey, on one scale. A pair that cannot be read is an input error.
  void read(Index frame, std::span<std::uint8_t> left, std::span<std::uint8_t> right);
  stereo::GreyPair read(Index frame);

 private:
  Image read_input(std::size_t input, Index frame);
  std::vector<Image> read_inputs(Index frame);
  void to_sides(std::span<const Image> images, std::span<std::uint8_t> left, std::span<std::uint8_t> right) const;

  const Recording& recording_;
  std::deque<io::FrameReader> readers_;
};

}  // namespace tessera
