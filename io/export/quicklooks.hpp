#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/image.hpp"

namespace tessera::io {

/// The bytes of a file, for 8-bit grey or RGB, or 16-bit grey.
std::string to_png(const Image& image);
/// The bytes of a one-channel PFM file.
std::string to_pfm(std::span<const float> values, ImageSize size);

struct ValueRange {
  float min;
  float max;
};

/// The `stated` one, or else from the first to the 99th percentile of the finite values, so that outliers do not wash
/// the colours out.
ValueRange display_range(std::span<const float> values, std::optional<std::pair<double, double>> stated = {});

/// Dark purple through green to yellow, with lightness rising all the way. NaN is grey.
Image in_colours(std::span<const float> values, ImageSize size, ValueRange range);

}  // namespace tessera::io
