#pragma once

#include "faces/geometry.hpp"
#include "faces/grey_image.hpp"

namespace tessera::faces {

/// The part of an image about a face, in which each pixel is the mean of a square of `factor` pixels each way. So a
/// large face is not aliased by its registration, and only this much travels to a GPU.
struct Crop {
  int left = 0;  ///< in the image's pixels, as is `top`
  int top = 0;
  int factor = 1;
  int rows = 0;
  int columns = 0;
  Index first_pixel = 0;  ///< among those of a group

  [[nodiscard]] Index pixels() const { return Index{rows} * columns; }
  bool operator==(const Crop&) const = default;
};

/// Holds the registered image of `frame`, with `margin` faces to spare on each side, as far as the image does.
Crop plan_crop(ImageSize size, const Frame& frame, const Registration& registration, float margin);

void cut_crop(const GreyImage& image, const Crop& crop, std::uint8_t* pixels);

}  // namespace tessera::faces
