#include "nn/square_image.hpp"

#include <algorithm>

#include "base/resample.hpp"
#include "nn/model.hpp"

namespace tessera::nn {
namespace {

template <class Sample>
void copy_channel(const Image& image, int channel, Image& plane) {
  const Sample* const from = image.samples<Sample>().data() + channel;
  auto* const to = reinterpret_cast<Sample*>(plane.bytes.data());
  for (Index i = 0, pixels = image.layout.size.pixels(); i < pixels; ++i) to[i] = from[colours * i];
}

}  // namespace

std::vector<std::uint8_t> square_image(const Image& image, Index side, Index depth) {
  const auto& [size, channels, type] = image.layout;
  const double scale = full_scale(image);
  std::vector<std::uint8_t> levels(size.pixels());
  const auto squeezed = [&](const Image& from) {
    to_grey(from, scale, levels);
    return resize(levels, from.layout.size, {side, side});
  };
  if (depth == 1 || channels == 1) return at_depth(squeezed(image), side * side, depth);
  std::vector<std::uint8_t> square(side * side * depth);
  Image plane{{size, 1, type}, {}};
  plane.allocate();
  const auto copy = type == SampleType::uint8    ? copy_channel<std::uint8_t>
                    : type == SampleType::uint16 ? copy_channel<std::uint16_t>
                                                 : copy_channel<float>;
  for (int channel = 0; channel < depth; ++channel) {
    copy(image, channel, plane);
    for (Index i = 0; const auto level : squeezed(plane)) square[depth * i++ + channel] = level;
  }
  return square;
}

std::vector<std::uint8_t> at_depth(std::vector<std::uint8_t> image, Index pixels, Index depth) {
  if (std::ssize(image) == pixels * depth) return image;
  std::vector<std::uint8_t> changed(pixels * depth);
  if (depth == 1) {
    const auto bytes = std::as_bytes(std::span(image));
    to_grey(Image{{{1, pixels}, colours}, {bytes.begin(), bytes.end()}}, 256, changed);
  } else {
    for (Index i = 0; i < pixels * depth; ++i) changed[i] = image[i / colours];
  }
  return changed;
}

bool has_colour(std::span<const std::uint8_t> image, Index pixels) {
  // A codec's rounding tints grey by a few levels.
  constexpr int max_tint = 4;
  for (Index i = 0; std::ssize(image) > pixels && i < pixels; ++i) {
    const auto [low, high] = std::ranges::minmax(image.subspan(colours * i, colours));
    if (high - low > max_tint) return true;
  }
  return false;
}

}  // namespace tessera::nn
