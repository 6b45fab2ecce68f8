#include "io/video/video.hpp"

#include "base/error.hpp"
#include "base/module.hpp"
#include "base/paths.hpp"
#include "io/images/image_file.hpp"

namespace tessera::io {

std::unique_ptr<Video> open_video(const Path& path, int threads) {
  File::open_input(path);
  return with_prefix(path.string() + ": is no PNG, JPEG, TIFF, PNM or PFM image, and cannot be read as video", [&] {
    static const auto open = TESSERA_MODULE_FUNCTION("video", tessera_open_video, "FFmpeg's libraries");
    std::unique_ptr<Video> video(open(path.c_str(), threads));
    check_image_size(video->header().layout.size);
    return video;
  });
}

bool has_video_extension(const Path& path) {
  return has_extension(path,
                       {".avi",  ".flv", ".h264", ".h265", ".hevc", ".m2ts", ".m4v", ".mjpeg", ".mkv", ".mov", ".mp4",
                        ".mpeg", ".mpg", ".mts",  ".mxf",  ".nut",  ".ogv",  ".ts",  ".webm",  ".wmv", ".y4m"});
}

}  // namespace tessera::io
