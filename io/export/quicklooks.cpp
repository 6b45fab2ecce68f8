#include "io/export/quicklooks.hpp"

#include <fmt/core.h>
#include <png.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.hpp"

namespace tessera::io {

std::string to_png(const Image& image) {
  const auto& [size, channels, type] = image.layout;
  png_image png{};
  png.version = PNG_IMAGE_VERSION;
  png.width = size.columns;
  png.height = size.rows;
  png.format = type == SampleType::uint16 ? PNG_FORMAT_LINEAR_Y : channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB;
  std::string bytes(PNG_IMAGE_PNG_SIZE_MAX(png), '\0');
  png_alloc_size_t used = bytes.size();
  if (png_image_write_to_memory(&png, bytes.data(), &used, 0, image.bytes.data(), 0, nullptr) == 0)
    throw SystemError(std::string("cannot make a PNG: ") + png.message);
  bytes.resize(used);
  return bytes;
}

std::string to_pfm(std::span<const float> values, ImageSize size) {
  auto bytes = fmt::format("Pf\n{} {}\n{}\n", size.columns, size.rows,
                           std::endian::native == std::endian::little ? "-1.0" : "1.0");
  for (Index row = size.rows - 1; row >= 0; --row)
    bytes.append(reinterpret_cast<const char*>(&values[row * size.columns]), bytes_of<float>(size.columns));
  return bytes;
}

ValueRange display_range(std::span<const float> values, std::optional<std::pair<double, double>> stated) {
  if (stated) return {static_cast<float>(stated->first), static_cast<float>(stated->second)};
  std::vector<float> finite;
  std::ranges::copy_if(values, std::back_inserter(finite), [](float value) { return std::isfinite(value); });
  if (finite.empty()) return {0, 1};
  const auto at = [&](std::size_t rank) {
    std::ranges::nth_element(finite, finite.begin() + static_cast<Index>(rank));
    return finite[rank];
  };
  const ValueRange range{at(finite.size() / 100), at(finite.size() - 1 - finite.size() / 100)};
  if (range.min < range.max) return range;
  return {at(0), at(0) < at(finite.size() - 1) ? at(finite.size() - 1) : at(0) + 1};
}

Image in_colours(std::span<const float> values, ImageSize size, ValueRange range) {
  constexpr std::array<std::array<float, 3>, 5> stops = {
      {{68, 1, 84}, {59, 82, 139}, {33, 145, 140}, {94, 201, 98}, {253, 231, 37}}};
  constexpr float missing = 160;
  Image image{{size, 3}, {}};
  image.bytes.reserve(image.layout.bytes());
  for (const float value : values) {
    const float place =
        std::isnan(value) ? 0
                          : std::clamp((value - range.min) / (range.max - range.min), 0.0F, 1.0F) * (stops.size() - 1);
    const auto stop = std::min(static_cast<std::size_t>(place), stops.size() - 2);
    for (int channel = 0; channel < 3; ++channel) {
      const float level = std::lerp(stops[stop][channel], stops[stop + 1][channel], place - static_cast<float>(stop));
      image.bytes.push_back(static_cast<std::byte>(std::lround(std::isnan(value) ? missing : level)));
    }
  }
  return image;
}

}  // namespace tessera::io
