#pragma once

#include <cstdint>
#include <vector>

#include "base/image.hpp"
#include "stereo/settings.hpp"

namespace tessera::test {

struct GreyPair {
  ImageSize size;
  std::vector<std::uint8_t> left;
  std::vector<std::uint8_t> right;
};

/// Stands for NaN, so that maps can be compared with ==.
constexpr double no_disparity = -1e6;

struct DisparityMap {
  std::vector<double> disparity;
  std::vector<double> valid;
  std::vector<double> confidence;

  bool operator==(const DisparityMap&) const = default;
};

namespace reference {

/// The whole pipeline as docs/stereo.md defines it, one pixel and disparity at a time.
DisparityMap match(const GreyPair& pair, const stereo::Settings& settings);

}  // namespace reference
}  // namespace tessera::test
