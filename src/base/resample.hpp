#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/image.hpp"

namespace tessera {

/// A grey image at another size: linear where it grows, and averaged under a triangle where it shrinks.
std::vector<std::uint8_t> resize(std::span<const std::uint8_t> grey, ImageSize from, ImageSize to);

}  // namespace tessera
