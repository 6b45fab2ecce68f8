#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>

#include "base/image.hpp"

namespace tessera::io {

/// The bytes of a file, for 8-bit grey or RGB, or 16-bit grey. A map in colours repeats few of them, so it packs as
/// well, and several times as fast, without PNG's filters.
std::string to_png(const Image& image, bool is_map = false);
/// Likewise, for 8-bit RGB.
std::string to_jpeg(const Image& rgb);
/// The bytes of a one-channel PFM file.
std::string to_pfm(std::span<const float> values, ImageSize size);

struct ValueRange {
  float min;
  float max;
};

/// The `stated` one, or else from the first to the 99th percentile of the finite values, so that outliers do not wash
/// the colours out.
ValueRange display_range(std::span<const float> values, std::optional<std::pair<double, double>> stated = {});

using Colour = std::array<std::uint8_t, 3>;

/// From 0 to 1: dark purple through green to yellow, with lightness rising all the way. NaN is grey.
Colour scale_colour(float share);
Image in_colours(std::span<const float> values, ImageSize size, ValueRange range);

/// Red, green and blue, each over its own `display_range`, with the shadows lifted. NaN is grey.
Image stretched(const std::array<std::vector<float>, 3>& channels, ImageSize size);

/// For classes, materials and lines. They repeat after `palette_size`.
constexpr Index palette_size = 20;
Colour palette_colour(Index number);
/// Each value is the number of a colour. NaN is grey, and a negative number nearly black.
Image in_palette(std::span<const float> values, ImageSize size);

}  // namespace tessera::io
