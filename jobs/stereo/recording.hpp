#pragma once

#include <deque>
#include <functional>

#include "base/options.hpp"
#include "base/schema.hpp"
#include "engine/skipped_items.hpp"
#include "io/images/frames.hpp"

namespace tessera {

/// How a task's inputs hold the two sides.
enum class Layout { separate, side_by_side, top_bottom };
void declare_layout(Fields& fields, Layout& layout);

/// The files of those `inputs` that are given.
std::vector<Path> recording_files(const std::vector<Path>& inputs);

/// /disparity, and what `add_frame_dimensions` adds.
Schema disparity_schema();

/// The pairs of a task: two inputs, or one whose frames hold both sides.
class Recording {
 public:
  using FindFrames = std::function<io::Frames(const Path&)>;

  /// Refuses sides of different size or length.
  Recording(const std::vector<Path>& inputs, Layout layout, const FindFrames& find_frames);

  /// 0 for a video that was only peeked at.
  [[nodiscard]] Index frames() const { return inputs_.front().count(); }
  /// Of the left side alone.
  [[nodiscard]] const ImageLayout& side() const { return side_; }
  [[nodiscard]] const std::vector<io::Frames>& inputs() const { return inputs_; }
  /// What decoding one pair takes.
  [[nodiscard]] Index decoding_bytes() const;
  /// Copies each side's grey levels out of a frame that holds both, from `first_row` on.
  void split(std::span<const std::uint8_t> both, std::span<std::uint8_t> left, std::span<std::uint8_t> right,
             Index first_row = 0) const;

 private:
  std::vector<io::Frames> inputs_;
  ImageLayout side_;
  bool is_side_by_side_;
};

/// Decodes the pairs of a run that starts at `first`. Threads may share it. Earlier pairs may be read too, and a video
/// then keeps none of those in between.
class PairReader {
 public:
  PairReader(const Recording& recording, Index first, int threads);

  /// Both sides as 8-bit grey, on one scale: as many rows as there is room for, from `first_row` on. A pair that cannot
  /// be read is an input error.
  void read(Index frame, std::span<std::uint8_t> left, std::span<std::uint8_t> right, Index first_row = 0);

 private:
  Image read_input(std::size_t input, Index frame);
  std::vector<Image> read_inputs(Index frame);

  const Recording& recording_;
  std::deque<io::FrameReader> readers_;
};

/// Adds the dimensions frame, y and x, and says where each frame came from.
void add_frame_dimensions(engine::Result& result, const Recording& recording, ImageSize size);

/// Collective. Adds /skipped, and returns the summary's `frames`, `input_bytes`, `failed_items` and `warnings`. It is
/// an input error if no pair could be read.
Json record_frames(engine::Result& result, Team& team, const Recording& recording, engine::SkippedItems& skipped);

}  // namespace tessera
