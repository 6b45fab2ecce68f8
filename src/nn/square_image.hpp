#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/image.hpp"

// Images as the CNN takes them.
namespace tessera::nn {

/// The image squeezed to a square, as (y, x, channel): in grey for a `depth` of 1, else in red, green and blue.
std::vector<std::uint8_t> square_image(const Image& image, Index side, Index depth);

/// Such an image of `pixels`, at another depth or at its own.
std::vector<std::uint8_t> at_depth(std::vector<std::uint8_t> image, Index pixels, Index depth);

/// Whether such an image is more than grey that was saved in three channels.
bool has_colour(std::span<const std::uint8_t> image, Index pixels);

}  // namespace tessera::nn
