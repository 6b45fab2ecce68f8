#include "dpm/planar_image.hpp"

#include <algorithm>

namespace tessera::dpm {
namespace {

template <class Sample, class Narrow>
void split_channels(const Image& image, std::uint8_t* planes, const Narrow& narrow) {
  const Sample* samples = image.samples<Sample>().data();
  const Index pixels = image.layout.size.pixels();
  const int channels = image.layout.channels;
  for (int channel = 0; channel < 3; ++channel, planes += pixels) {
    const Sample* first = samples + channel % channels;
    for (Index pixel = 0; pixel < pixels; ++pixel) planes[pixel] = narrow(first[pixel * channels]);
  }
}

}  // namespace

PlanarImage to_planar(const Image& image) {
  PlanarImage planar{image.layout.size, std::vector<std::uint8_t>(3 * image.layout.size.pixels())};
  if (image.layout.type == SampleType::uint8) {
    split_channels<std::uint8_t>(image, planar.planes.data(), [](std::uint8_t sample) { return sample; });
    return planar;
  }
  const auto narrow = [gain = 256 / full_scale(image)](double sample) {
    return static_cast<std::uint8_t>(sample > 0 ? std::min(sample * gain, 255.0) : 0);
  };
  if (image.layout.type == SampleType::uint16) {
    split_channels<std::uint16_t>(image, planar.planes.data(), narrow);
  } else {
    split_channels<float>(image, planar.planes.data(), narrow);
  }
  return planar;
}

}  // namespace tessera::dpm
