#pragma once

#include <cstdint>
#include <vector>

#include "base/image.hpp"

namespace tessera::faces {

struct GreyImage {
  ImageSize size;
  std::vector<std::uint8_t> pixels;
};

inline GreyImage to_grey_image(const Image& image) {
  GreyImage grey{image.layout.size, std::vector<std::uint8_t>(image.layout.size.pixels())};
  to_grey(image, full_scale(image), grey.pixels);
  return grey;
}

}  // namespace tessera::faces
