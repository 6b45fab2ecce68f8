#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/file.hpp"
#include "base/image.hpp"

// What the jobs on pictures of classes share.
namespace tessera {

/// The image squeezed to a square, as (y, x, channel): in grey for a `depth` of 1, else in red, green and blue.
std::vector<std::uint8_t> square_picture(const Image& image, Index side, Index depth);

/// Such a picture of `pixels`, at another depth or at its own.
std::vector<std::uint8_t> at_depth(std::vector<std::uint8_t> picture, Index pixels, Index depth);

/// Whether such a picture is more than grey that was saved in three channels.
bool has_colour(std::span<const std::uint8_t> picture, Index pixels);

}  // namespace tessera
