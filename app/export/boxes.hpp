#pragma once

#include "io/images/frames.hpp"
#include "jobs/presentation.hpp"

// A result's boxes, on the images that its job read.
namespace tessera {

/// One image, or one frame, with what was found in it: the best first.
struct MarkedImage {
  Index image;  ///< in /images
  Index frame;  ///< of a video that is listed there as a whole
  std::vector<Marks::Mark> marks{};
};

/// The dimension of the table with `Role::boxes`; "" if the schema has none.
std::string box_rows(const ResultView& result);

/// Those that have any marks, in order. Ends early once `visit` returns false.
void for_each_marked_image(const ResultView& result, const std::function<bool(const MarkedImage&)>& visit);

/// Reads the entries of /images again. The frames of a video are quickest in order.
class ImageReader {
 public:
  /// One, unless the entry is a whole video. Like `read`, it refuses a file that is gone.
  Index frames_of(const std::string& entry);
  /// As 8-bit RGB.
  Image read(const std::string& entry, Index frame);
  /// Of the image that was read last.
  [[nodiscard]] std::string name() const { return frames_->name(next_ - 1); }

 private:
  std::optional<io::Frames> frames_;
  std::optional<io::FrameReader> reader_;
  Index next_ = 0;
};

/// Every image with its boxes, as PNG files or an MP4.
void write_drawn_images(const Export& run);

}  // namespace tessera
