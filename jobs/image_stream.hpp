#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "base/progress.hpp"
#include "base/timers.hpp"
#include "engine/skipped_items.hpp"
#include "io/image_sets/image_set.hpp"

namespace tessera {

struct ImageStream {
  Team& team;
  Timers& timers;
  Progress& progress;
  std::string label;   ///< of the progress bar
  int threads = 1;     ///< that decode and prepare
  Index memory_bytes;  ///< for the images that wait for their turn; one that needs more by itself is skipped
  /// What an image takes from its decoding until its use has ended.
  std::function<Index(const ImageLayout&)> bytes_held = [](const ImageLayout& layout) { return 2 * layout.bytes(); };
};

/// Runs on the decoding threads, and returns the use of the image, which runs on the caller's thread in input order.
/// An input error in the decoding or in either of these skips the image.
using PrepareImage = std::function<std::function<void()>(Index image, Image)>;

/// What became of the images of all ranks.
struct StreamReport {
  engine::SkippedItems skipped;
  Index input_bytes = 0;  ///< as decoded
};

/// Collective. Decodes the ascending images `own` of this rank ahead of their use, and stops if a signal asks for it.
/// The uses make no collective calls.
StreamReport stream_images(const io::ImageSet& set, std::span<const Index> own, const ImageStream& stream,
                           const PrepareImage& prepare);

/// Whether /images lists each frame of a video, or the video once.
enum class Listing { by_image, by_file };

/// Adds /images and /skipped/{image,reason}. Returns the summary's `images`, `failed_items`, `input_bytes` and
/// `warnings`.
Json record_images(engine::Result& file, const io::ImageSet& set, const StreamReport& report,
                   Listing listing = Listing::by_image);

}  // namespace tessera
