#pragma once

#include <optional>

#include "base/parameters.hpp"
#include "io/images/frames.hpp"
#include "stereo/score.hpp"

namespace tessera {

/// The true disparities and the masks that a task names. One image of either serves every frame.
class StereoTruth {
 public:
  /// Refuses images of another size or number than the maps. `frames` is 0 if it is not known yet.
  StereoTruth(const Parameters& parameters, ImageSize size, Index frames);

  [[nodiscard]] bool is_given() const { return disparities_.has_value(); }
  [[nodiscard]] stereo::Score score(Index frame, const float* disparity) const;

 private:
  [[nodiscard]] std::optional<io::Frames> open(const Parameters& parameters, const std::string& name,
                                               Index frames) const;
  [[nodiscard]] Image read(const io::Frames& set, Index frame) const;
  void check_size(const std::string& name, ImageSize size) const;

  ImageSize size_;
  std::optional<double> scale_;
  stereo::Tolerance tolerance_;
  std::optional<io::Frames> disparities_;
  std::optional<io::Frames> masks_;
};

}  // namespace tessera
