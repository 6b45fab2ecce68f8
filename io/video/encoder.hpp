#pragma once

#include <memory>

#include "base/file.hpp"
#include "base/image.hpp"
#include "base/module.hpp"

namespace tessera::io {

/// Writes an MP4 file: H.264, or MPEG-4 where FFmpeg was built without x264.
class VideoEncoder {
 public:
  virtual ~VideoEncoder() = default;

  /// 8-bit RGB of the video's size.
  virtual void add(const Image& frame) = 0;
  virtual void finish() = 0;
};

/// The caller owns the result.
extern "C" VideoEncoder* tessera_create_video(const char* path, ImageSize size, double frames_per_second);

/// Both sides must be even.
inline std::unique_ptr<VideoEncoder> create_video(const Path& path, ImageSize size, double frames_per_second) {
  static const auto create = TESSERA_MODULE_FUNCTION("video", tessera_create_video, "FFmpeg's libraries");
  return std::unique_ptr<VideoEncoder>(create(path.c_str(), size, frames_per_second));
}

}  // namespace tessera::io
