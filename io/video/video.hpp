#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "base/image.hpp"

namespace tessera::io {

/// What a caller will make of a frame. A decoder that holds grey already may then skip the colours.
enum class Colours { as_stored, grey_will_do };

struct VideoHeader {
  std::string container;
  std::string codec;
  ImageLayout layout;  ///< as stored
  Orientation orientation = Orientation::upright;
  double frames_per_second = 0;
  double seconds = 0;  ///< as the container claims; 0 if it does not say
};

/// Where a video's frames are, in the order in which they are shown.
struct VideoIndex {
  struct Frame {
    std::int64_t timestamp;
    bool is_key;   ///< decoding can start here
    bool is_lost;  ///< the timestamps leave a gap for it, or in a damaged file for one that it depends on
  };

  std::vector<Frame> frames;
  /// 0 for a stream without usable timestamps, which can only be decoded from its start.
  double seconds_per_tick = 0;
  /// Dropped from such a stream at places that cannot be told, so that the frames after them come too early.
  Index unplaced_frames = 0;
};

/// A file's main video stream. Errors give the cause alone. Not thread-safe.
class Video {
 public:
  virtual ~Video() = default;

  [[nodiscard]] virtual const VideoHeader& header() const = 0;
  /// Reads the whole file, and decodes nothing.
  virtual VideoIndex make_index() = 0;
  /// A frame as stored; quickest for the one after the last. A frame that is damaged, or that is predicted from a
  /// damaged one, is an input error, and leaves the others in their places.
  virtual Image decode(const VideoIndex& index, Index frame, Colours colours) = 0;
};

/// FFmpeg brings some hundred libraries, so it lives in a module that the first call loads.
std::unique_ptr<Video> open_video(const Path& path, int threads = 1);

bool has_video_extension(const Path& path);

/// The module's one entry point. The caller owns the result.
extern "C" Video* tessera_open_video(const char* path, int threads);

}  // namespace tessera::io
