#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/image.hpp"
#include "stereo/cameras.hpp"

namespace tessera::stereo {

/// A pair in host memory, for the steps that prepare a run.
struct GreyPair {
  ImageSize size;
  std::vector<std::uint8_t> left;
  std::vector<std::uint8_t> right;
};

/// Each pixel is the mean of a square of `factor` pixels a side. What is left over at the right and the bottom goes.
GreyPair shrunk(const GreyPair& pair, int factor);

/// One channel of a raw image, interpolated bilinearly; 0 outside it.
std::uint8_t sample_at(std::span<const std::uint8_t> plane, ImageSize size, Point place);

}  // namespace tessera::stereo
