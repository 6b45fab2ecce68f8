#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/sample_type.hpp"

namespace tessera {

constexpr Index max_image_side = 65535;
constexpr Index max_image_pixels = Index{1} << 28;

struct ImageSize {
  Index rows = 0;
  Index columns = 0;

  [[nodiscard]] TESSERA_PORTABLE Index pixels() const { return rows * columns; }
  bool operator==(const ImageSize&) const = default;
};

struct ImageLayout {
  ImageSize size;
  int channels = 1;                     ///< grey, or red, green and blue
  SampleType type = SampleType::uint8;  ///< or `uint16`, or `float32`

  [[nodiscard]] Index pixel_bytes() const { return channels * sample_bytes(type); }
  [[nodiscard]] Index row_bytes() const { return size.columns * pixel_bytes(); }
  [[nodiscard]] Index bytes() const { return size.rows * row_bytes(); }
};

/// Samples as (row, column, channel), from the top left.
struct Image {
  ImageLayout layout;
  std::vector<std::byte> bytes;

  void allocate() { bytes.resize(layout.bytes()); }
  [[nodiscard]] std::byte* row(Index y) { return bytes.data() + y * layout.row_bytes(); }
  template <class Sample>
  [[nodiscard]] std::span<const Sample> samples() const {
    return {reinterpret_cast<const Sample*>(bytes.data()), bytes.size() / sizeof(Sample)};
  }
};

/// How a stored image must be turned and mirrored to stand upright, by EXIF's numbers.
enum class Orientation { upright = 1, mirrored, half_turn, flipped, transposed, turn_right, transverse, turn_left };

ImageSize upright_size(ImageSize stored, Orientation orientation);
Image turn_upright(Image stored, Orientation orientation);

/// The least power of two, from 256 up, that exceeds every sample; or 1 for floats that do not exceed 1. Cameras store
/// 10 or 12 bits in 16-bit files, so the sample type does not tell.
double full_scale(const Image& image);

/// Eight-bit grey, (299 R + 587 G + 114 B + 500) / 1000, of channels that are first scaled from `scale` to 256.
void to_grey(const Image& image, double scale, std::span<std::uint8_t> grey);

/// The stored values of the first channel.
std::vector<float> first_channel(const Image& image);

}  // namespace tessera
