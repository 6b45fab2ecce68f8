#include "io/export/quicklooks.hpp"

#include <fmt/core.h>
#include <png.h>

// It needs <cstdio> before it.
#include <jpeglib.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <memory>

#include "base/error.hpp"

namespace tessera::io {
namespace {

template <class ColourOf>
Image painted(std::span<const float> values, ImageSize size, const ColourOf& colour_of) {
  Image image{{size, 3}, {}};
  image.allocate();
  for (std::size_t i = 0; i < values.size(); ++i) std::memcpy(&image.bytes[3 * i], colour_of(values[i]).data(), 3);
  return image;
}

}  // namespace

std::string to_png(const Image& image, bool is_map) {
  const auto& [size, channels, type] = image.layout;
  png_image png{};
  png.version = PNG_IMAGE_VERSION;
  png.flags = is_map ? PNG_IMAGE_FLAG_FAST : 0;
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

std::string to_jpeg(const Image& rgb) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct jpeg{};
  jpeg.err = jpeg_std_error(&errors);
  errors.error_exit = [](j_common_ptr /*jpeg*/) { throw SystemError("cannot make a JPEG"); };
  jpeg_create_compress(&jpeg);
  const std::unique_ptr<jpeg_compress_struct, decltype(&jpeg_destroy_compress)> owner(&jpeg, jpeg_destroy_compress);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&jpeg, &bytes, &size);
  jpeg.image_width = rgb.layout.size.columns;
  jpeg.image_height = rgb.layout.size.rows;
  jpeg.input_components = 3;
  jpeg.in_color_space = JCS_RGB;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, 88, TRUE);
  jpeg_start_compress(&jpeg, TRUE);
  for (Index y = 0; y < rgb.layout.size.rows; ++y) {
    auto* row = const_cast<std::uint8_t*>(&rgb.samples<std::uint8_t>()[y * rgb.layout.row_bytes()]);
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  const std::unique_ptr<unsigned char, decltype(&std::free)> held(bytes, std::free);
  return {reinterpret_cast<const char*>(bytes), size};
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

Colour scale_colour(float share) {
  constexpr std::array<std::array<float, 3>, 5> stops = {
      {{68, 1, 84}, {59, 82, 139}, {33, 145, 140}, {94, 201, 98}, {253, 231, 37}}};
  Colour colour = {160, 160, 160};
  if (std::isnan(share)) return colour;
  const float place = std::clamp(share, 0.0F, 1.0F) * (stops.size() - 1);
  const auto stop = std::min(static_cast<std::size_t>(place), stops.size() - 2);
  for (int channel = 0; channel < 3; ++channel)
    colour[channel] =
        std::lround(std::lerp(stops[stop][channel], stops[stop + 1][channel], place - static_cast<float>(stop)));
  return colour;
}

Image in_colours(std::span<const float> values, ImageSize size, ValueRange range) {
  return painted(values, size,
                 [&](float value) { return scale_colour((value - range.min) / (range.max - range.min)); });
}

Image stretched(const std::array<std::vector<float>, 3>& channels, ImageSize size) {
  constexpr float gamma = 0.9F;
  Image image{{size, 3}, {}};
  image.allocate();
  for (int channel = 0; channel < 3; ++channel) {
    const auto [min, max] = display_range(channels[channel]);
    for (Index pixel = 0; pixel < size.pixels(); ++pixel) {
      const float share = (channels[channel][pixel] - min) / (max - min);
      image.bytes[3 * pixel + channel] =
          static_cast<std::byte>(std::isnan(share) ? scale_colour(NAN)[channel]
                                                   : std::lround(255 * std::pow(std::clamp(share, 0.0F, 1.0F), gamma)));
    }
  }
  return image;
}

Colour palette_colour(Index number) {
  constexpr std::array<std::uint32_t, palette_size> colours = {
      0x1f6fb5, 0xe8710a, 0x2a9d4b, 0xd62f3a, 0x8a5cc2, 0x8c5a44, 0xd957ab, 0xb5a800, 0x12a9bd, 0x44505f,
      0x86b9ee, 0xf5b26b, 0x8fd18a, 0xf0918f, 0xc3aae6, 0x12356e, 0x7a1230, 0x145c33, 0x5b2a86, 0x6b6b12};
  const auto packed = colours[static_cast<std::size_t>(number) % colours.size()];
  return {static_cast<std::uint8_t>(packed >> 16), static_cast<std::uint8_t>(packed >> 8),
          static_cast<std::uint8_t>(packed)};
}

Image in_palette(std::span<const float> values, ImageSize size) {
  return painted(values, size, [](float value) {
    return !std::isfinite(value) ? scale_colour(NAN)
           : value < 0           ? Colour{24, 24, 24}
                                 : palette_colour(std::lround(value));
  });
}

}  // namespace tessera::io
