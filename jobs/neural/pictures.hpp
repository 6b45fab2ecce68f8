#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/file.hpp"
#include "base/image.hpp"

// What the jobs on pictures of classes share.
namespace tessera {

/// The image in grey, squeezed to a square.
std::vector<std::uint8_t> square_picture(const Image& image, Index side);

}  // namespace tessera
