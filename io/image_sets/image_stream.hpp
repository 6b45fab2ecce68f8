#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "base/progress.hpp"
#include "base/timers.hpp"
#include "io/image_sets/image_set.hpp"

namespace tessera::io {

class ResultFile;

struct ImageStream {
  Team& team;
  Timers& timers;
  Progress& progress;
  std::string label;   ///< of the progress bar
  int threads = 1;     ///< that decode and prepare
  Index memory_bytes;  ///< for the images that wait for their turn; one is always let through
  /// What an image takes from its decoding until its use has ended. May refuse it by an input error, before it is
  /// decoded. Runs on the decoding threads.
  std::function<Index(const ImageLayout&)> bytes_held = [](const ImageLayout& layout) { return 2 * layout.bytes(); };
};

/// Runs on the decoding threads, and returns the use of the image, which runs on the caller's thread in input order.
/// An input error in the decoding or in either of these skips the image.
using PrepareImage = std::function<std::function<void()>(Index image, Image)>;

struct SkippedImage {
  Index image;
  std::string reason;  ///< names the image
};

/// What became of the images of all ranks.
struct StreamReport {
  std::vector<SkippedImage> skipped;  ///< ascending
  Index input_bytes = 0;              ///< as decoded
};

/// Collective. Decodes the ascending images `own` of this rank ahead of their use, and stops if a signal asks for it.
/// The uses make no collective calls.
StreamReport stream_images(const ImageSet& set, std::span<const Index> own, const ImageStream& stream,
                           const PrepareImage& prepare);

/// Whether /images lists each frame of a video, or the video once.
enum class Listing { by_image, by_file };

/// Adds /images and /skipped/{image,reason}. Returns the summary's `images`, `failed_items`, `input_bytes` and
/// `warnings`.
Json record_images(ResultFile& file, const ImageSet& set, const StreamReport& report,
                   Listing listing = Listing::by_image);

}  // namespace tessera::io
