#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
}

#include <memory>
#include <string>

#include "io/video/video.hpp"

namespace tessera::io::ffmpeg {

template <auto release>
struct Releaser {
  template <class T>
  void operator()(T* object) const {
    release(&object);
  }
};
/// Owns an object that FFmpeg frees through a pointer to its pointer.
template <class T, auto release>
using Owned = std::unique_ptr<T, Releaser<release>>;

/// Throws a negative status as an input error.
void check(int status);

/// From now on FFmpeg prints nothing.
void take_over_log();

/// A demuxer tells of the bytes that it skips only in FFmpeg's log, whose callback passes that on.
void note_demuxer_error();

/// The packets of a file's main video stream, in the order in which they are decoded.
class Demuxer {
 public:
  explicit Demuxer(const std::string& path);

  [[nodiscard]] const AVStream& stream() const { return *stream_; }
  [[nodiscard]] VideoHeader header() const;
  /// Valid until the next call; null at the end of what can be read.
  AVPacket* next_packet();
  /// Moves to a packet at or before the key frame with this timestamp, if the container can.
  bool seek(std::int64_t timestamp);
  /// Reads all remaining packets, on the thread that opened the file.
  VideoIndex make_index();

 private:
  Index errors_before_;
  Owned<AVFormatContext, avformat_close_input> format_;
  Owned<AVPacket, av_packet_free> packet_{av_packet_alloc()};
  AVStream* stream_ = nullptr;
};

/// Grey or RGB of 8 or 16 bits: the nearest to a stored format.
ImageLayout layout_of(ImageSize size, AVPixelFormat format);

}  // namespace tessera::io::ffmpeg
