#pragma once

#include <cstdint>
#include <vector>

#include <algorithm>
#include <cmath>
#include "base/image.hpp"
#include "base/resample.hpp"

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

/// To the nearest whole size.
inline GreyImage scaled(const GreyImage& image, double factor) {
  const auto length = [&](Index own) { return std::max<Index>(1, std::llround(static_cast<double>(own) * factor)); };
  const ImageSize size{length(image.size.rows), length(image.size.columns)};
  return {size, resize(image.pixels, image.size, size)};
}

}  // namespace tessera::faces
