#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <vector>

#include "engine/skipped_items.hpp"
#include "engine/stream.hpp"
#include "io/image_sets/image_set.hpp"

namespace tessera {

/// Whether a video counts as its frames, or as one whole.
enum class Videos { by_frame, whole };

/// Collective. This rank's images. Files are dealt in turn; a video, which decodes in order, stays whole or is cut into
/// a run for each rank.
std::vector<Index> deal_images(Team& team, const io::ImageSet& set, Videos videos = Videos::by_frame);

/// Draws the memory that the set's names take.
[[nodiscard]] engine::Lease draw_list(engine::Budget& budget, const io::ImageSet& set);

/// One rank's images of a set, as a source for `engine::stream`. It keeps account of those that are bad, over any
/// number of passes.
class ImageSource {
 public:
  ImageSource(const io::ImageSet& set, std::vector<Index> own) : set(set), own(std::move(own)) {}

  /// One pass, whose items are `prepare(number, Image)`. That runs on the readers, and an input error skips the image.
  template <class Prepare>
  auto prepared(std::string label, Prepare prepare) {
    using Item = decltype(prepare(Index(), Image()));
    return engine::Source<Item>{reading(std::move(label)), [this, prepare, decode = decoder()](Index number) {
                                  auto image = decode(number);
                                  return with_prefix(set.name(number),
                                                     [&] { return prepare(number, std::move(image)); });
                                }};
  }

  /// Collective. Refuses a set of which no image could be used. Else adds /images, which the schema must have, and
  /// /skipped. Returns the summary's `images`, `failed_items`, `input_bytes` and `warnings`.
  Json record(engine::Result& result, Team& team, Videos listed = Videos::by_frame);

  const io::ImageSet& set;
  std::vector<Index> own;  ///< ascending
  engine::SkippedItems skipped;
  /// What an image takes until it is prepared.
  std::function<Index(const ImageLayout&)> bytes_to_read = [](const ImageLayout& layout) { return 2 * layout.bytes(); };

 private:
  engine::Reading reading(std::string label);
  std::function<Image(Index)> decoder();

  std::atomic<Index> decoded_bytes_ = 0;  ///< in the last pass
  Index max_earlier_bytes_ = 0;           ///< of the passes before it; the largest pass counts as the input
};

}  // namespace tessera
