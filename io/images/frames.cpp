#include "io/images/frames.hpp"

#include <fmt/core.h>

#include "base/wording.hpp"
#include "io/images/frame_files.hpp"
#include "io/images/image_file.hpp"
#include "team/team.hpp"

namespace tessera::io {
namespace {

ImageLayout first_readable_layout(const PathList& images) {
  for (const auto& image : images) {
    try {
      return read_image_layout(image);
    } catch (const InputError&) {
      // The frame is reported when its turn comes.
    }
  }
  return read_image_layout(images.front());
}

void warn_if_cut_short(const VideoHeader& header, Frames& frames) {
  const double seconds_per_tick = frames.video.seconds_per_tick;
  if (seconds_per_tick == 0 || header.frames_per_second == 0) return;
  constexpr double frames_of_grace = 3;
  const double last_seconds = static_cast<double>(frames.video.frames.back().timestamp) * seconds_per_tick;
  if (header.seconds <= last_seconds + frames_of_grace / header.frames_per_second) return;
  frames.warnings.push_back(fmt::format("{}: claims {:.2f} s, but its last frame is at {:.2f} s; is the copy complete?",
                                        frames.input.string(), header.seconds, last_seconds));
}

Frames open_frames(const Path& input, bool index_video) {
  Frames frames{input, {}, {}, {}, {}};
  if (names_a_set(input) || has_image_extension(input) || image_format_of(input)) {
    frames.images = list_frames(input);
    frames.layout = first_readable_layout(frames.images);
    return frames;
  }
  const auto video = open_video(input);
  const auto& header = video->header();
  frames.layout = header.layout;
  frames.layout.size = upright_size(header.layout.size, header.orientation);
  if (index_video) {
    frames.video = with_prefix(input, [&] { return video->make_index(); });
    warn_if_cut_short(header, frames);
    if (frames.video.unplaced_frames > 0) {
      frames.warnings.push_back(
          fmt::format("{}: {} dropped, and the file does not tell where, so later frames are numbered too low",
                      input.string(), counted(frames.video.unplaced_frames, "frame was", "frames were")));
    }
  }
  return frames;
}

}  // namespace

std::string Frames::name(Index frame) const {
  return is_video() ? fmt::format("{}: frame {}", input.string(), frame) : std::string(images.text(frame));
}

Frames peek_at_frames(const Path& input) { return open_frames(input, false); }

Frames find_frames(const Path& input) { return open_frames(input, true); }

Frames find_frames(const Path& input, Team& team) {
  auto frames = team.is_first() ? find_frames(input) : Frames{input, {}, {}, {}, {}};
  if (team.size() == 1) return frames;
  frames.images.broadcast(team);
  team.broadcast_resized(frames.video.frames);
  team.broadcast(std::span(&frames.video.seconds_per_tick, 1));
  team.broadcast(std::span(&frames.video.unplaced_frames, 1));
  team.broadcast(std::span(&frames.layout, 1));
  return frames;
}

FrameReader::FrameReader(const Frames& frames, Index first, Colours colours, int video_threads)
    : frames_(frames),
      colours_(colours),
      video_(frames.is_video() ? open_video(frames.input, video_threads) : nullptr),
      next_(first) {}

FrameReader::Decoded FrameReader::decode(Index frame) {
  try {
    return video_->decode(frames_.video, frame, colours_);
  } catch (const InputError& error) {
    return InputError(fmt::format("{}: {}", frames_.name(frame), error.what()));
  }
}

FrameReader::Decoded FrameReader::take_from_video(Index frame) {
  const std::scoped_lock lock(mutex_);
  for (; next_ <= frame; ++next_) passed_.emplace(next_, decode(next_));
  auto kept = passed_.extract(frame);
  return kept ? std::move(kept.mapped()) : decode(frame);
}

Image FrameReader::read(Index frame) {
  if (!video_) return read_image(frames_.images.at(frame));
  auto decoded = take_from_video(frame);
  if (const auto* error = std::get_if<InputError>(&decoded)) throw *error;
  return turn_upright(std::move(std::get<Image>(decoded)), video_->header().orientation);
}

}  // namespace tessera::io
