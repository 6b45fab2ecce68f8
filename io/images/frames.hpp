#pragma once

#include <map>
#include <mutex>
#include <string>
#include <variant>
#include <vector>

#include "base/error.hpp"
#include "base/path_list.hpp"
#include "io/video/video.hpp"

namespace tessera {
class Team;
}

namespace tessera::io {

/// The frames of one input: an image, a folder or pattern of images, or a video.
struct Frames {
  Path input;
  PathList images;  ///< empty for a video
  VideoIndex video;
  ImageLayout layout;  ///< of the first frame whose header can be read, upright
  std::vector<std::string> warnings;

  [[nodiscard]] bool is_video() const { return images.empty(); }
  [[nodiscard]] Index count() const { return is_video() ? std::ssize(video.frames) : std::ssize(images); }
  /// "left/0007.png", or "left.mkv: frame 7".
  [[nodiscard]] std::string name(Index frame) const;
};

/// From headers alone, and so without a video's frames.
Frames peek_at_frames(const Path& input);

/// Reads a video through to find its frames, since containers do not count them reliably.
Frames find_frames(const Path& input);
/// Collective. The first rank finds them for all.
Frames find_frames(const Path& input, Team& team);

/// Decodes the frames of a run that starts at `first`. Threads may share it: images decode side by side, and a video
/// decodes in order, keeping what it passes until that is asked for.
class FrameReader {
 public:
  /// `frames` must outlive the reader. `video_threads` share the slices of a frame.
  FrameReader(const Frames& frames, Index first, Colours colours, int video_threads = 1);

  /// Upright. A frame that cannot be read is an input error that names it, and does not disturb the others.
  Image read(Index frame);

 private:
  using Decoded = std::variant<Image, InputError>;
  Decoded decode(Index frame);
  Decoded take_from_video(Index frame);

  const Frames& frames_;
  Colours colours_;
  std::unique_ptr<Video> video_;
  std::mutex mutex_;
  Index next_;
  std::map<Index, Decoded> passed_;
};

}  // namespace tessera::io
