#include "base/image.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/error.hpp"

namespace tessera {
namespace {

template <class Visitor>
void with_samples(const Image& image, const Visitor& visit) {
  switch (image.layout.type) {
    case SampleType::uint8: return visit(image.samples<std::uint8_t>());
    case SampleType::uint16: return visit(image.samples<std::uint16_t>());
    default: return visit(image.samples<float>());
  }
}

template <class Sample, class Level>
void mix_channels(std::span<const Sample> samples, const Level& level, std::span<std::uint8_t> grey) {
  if (samples.size() == grey.size()) {
    std::ranges::transform(samples, grey.begin(), level);
    return;
  }
  for (std::size_t pixel = 0; pixel < grey.size(); ++pixel) {
    const Sample* colour = &samples[3 * pixel];
    grey[pixel] = (299U * level(colour[0]) + 587U * level(colour[1]) + 114U * level(colour[2]) + 500) / 1000;
  }
}

}  // namespace

ImageSize upright_size(ImageSize stored, Orientation orientation) {
  return orientation < Orientation::transposed ? stored : ImageSize{stored.columns, stored.rows};
}

Image turn_upright(Image stored, Orientation orientation) {
  using enum Orientation;
  if (orientation == upright) return stored;
  Image turned{stored.layout, {}};
  turned.layout.size = upright_size(stored.layout.size, orientation);
  if (stored.bytes.empty()) return turned;
  turned.allocate();
  const auto [rows, columns] = stored.layout.size;
  const bool from_right = orientation == mirrored || orientation == half_turn || orientation >= transverse;
  const bool from_bottom = orientation >= half_turn && orientation != transposed && orientation != turn_left;
  const Index pixel_bytes = stored.layout.pixel_bytes();
  for (Index y = 0; y < rows; ++y) {
    const std::byte* row = stored.row(from_bottom ? rows - 1 - y : y);
    for (Index x = 0; x < columns; ++x) {
      const Index place = orientation < transposed ? y * columns + x : x * rows + y;
      std::memcpy(&turned.bytes[place * pixel_bytes], row + (from_right ? columns - 1 - x : x) * pixel_bytes,
                  pixel_bytes);
    }
  }
  return turned;
}

double full_scale(const Image& image) {
  if (image.layout.type == SampleType::uint8) return 256;
  double scale = 0;
  with_samples(image, [&]<class Sample>(std::span<const Sample> samples) {
    // A few hot pixels must not darken all the others.
    const auto few_exceed = [&](Sample limit) {
      const auto exceeds = [limit](Sample sample) { return sample > limit && std::isfinite(sample); };
      return std::ranges::count_if(samples, exceeds) <= std::ssize(samples) / 1000;
    };
    Sample most = 0;
    for (const Sample sample : samples) most = std::isfinite(sample) ? std::max(most, sample) : most;
    scale = most < 256 ? 256 : std::ldexp(2.0, std::ilogb(most));
    while (scale > 256 && few_exceed(static_cast<Sample>(scale / 2 - 1))) scale /= 2;
    if (std::is_floating_point_v<Sample> && scale == 256 && few_exceed(1)) scale = 1;
  });
  return scale;
}

void to_grey(const Image& image, double scale, std::span<std::uint8_t> grey) {
  require(std::ssize(grey) == image.layout.size.pixels(), "to_grey needs room for each pixel");
  with_samples(image, [&]<class Sample>(std::span<const Sample> samples) {
    if constexpr (std::is_floating_point_v<Sample>) {
      const auto gain = static_cast<float>(256 / scale);
      const auto level = [gain](float sample) {
        return static_cast<int>(sample > 0 ? std::min(sample * gain, 255.F) : 0);
      };
      mix_channels(samples, level, grey);
    } else {
      // Bytes fill their range, whatever the depth of the images that they are compared with.
      const int shift = sizeof(Sample) == 1 ? 0 : std::clamp(std::ilogb(scale) - 8, 0, 16);
      const auto level = [=](Sample sample) { return sizeof(Sample) == 1 ? sample : std::min(sample >> shift, 255); };
      mix_channels(samples, level, grey);
    }
  });
}

std::vector<float> first_channel(const Image& image) {
  std::vector<float> values(image.layout.size.pixels());
  with_samples(image, [&](auto samples) {
    for (std::size_t pixel = 0; pixel < values.size(); ++pixel) values[pixel] = samples[pixel * image.layout.channels];
  });
  return values;
}

}  // namespace tessera
