#pragma once

#include <cstdint>
#include <vector>

#include "base/image.hpp"

namespace tessera::dpm {

/// An image as the detector takes it.
struct PlanarImage {
  ImageSize size;
  std::vector<std::uint8_t> planes;  ///< (red, green or blue; row, column)
};

/// Repeats grey three times, and scales deeper samples to 8 bits by `full_scale`.
PlanarImage to_planar(const Image& image);

}  // namespace tessera::dpm
