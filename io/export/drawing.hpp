#pragma once

#include <array>
#include <string>
#include <vector>

#include "io/export/quicklooks.hpp"

// Drawing on images of 8-bit RGB.
namespace tessera::io {

/// A box, and points, in the pixels of the image before it was reduced; its top-left corner is (0, 0).
struct Outline {
  std::string label;
  std::array<double, 4> box;
  std::vector<double> points{};
  Index colour = 0;  ///< of the palette
};

/// Any image as 8-bit RGB.
Image to_rgb(const Image& image);
Image resized(const Image& rgb, ImageSize size);
/// The largest size of the same proportions within `bounds`.
ImageSize fitted(ImageSize size, ImageSize bounds);
/// In the middle of a black image of that size. It is shrunk if it is larger.
Image letterboxed(const Image& rgb, ImageSize size);

void draw_outline(Image& rgb, const Outline& outline);
/// In the bottom-left corner, unless the image is too small for it.
void draw_colour_bar(Image& rgb, ValueRange range, const std::string& units);

}  // namespace tessera::io
