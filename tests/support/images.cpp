#include "tests/support/images.hpp"

#include <fmt/core.h>

#include <cstring>
#include <random>
#include <stdexcept>

namespace tessera::test {

Image random_image(ImageLayout layout, unsigned seed) {
  Image image{layout, {}};
  image.allocate();
  std::mt19937 random(seed);
  for (auto& byte : image.bytes) byte = std::byte(random());
  return image;
}

Image grey_image(ImageSize size, const std::vector<std::uint8_t>& levels) {
  Image image{{size}, {}};
  image.allocate();
  std::memcpy(image.bytes.data(), levels.data(), image.bytes.size());
  return image;
}

std::vector<double> samples_of(const Image& image) {
  const auto widened = [](auto samples) { return std::vector<double>(samples.begin(), samples.end()); };
  if (image.layout.type == SampleType::uint8) return widened(image.samples<std::uint8_t>());
  if (image.layout.type == SampleType::uint16) return widened(image.samples<std::uint16_t>());
  return widened(image.samples<float>());
}

std::string as_pnm(const Image& image) {
  const auto& [size, channels, type] = image.layout;
  const bool deep = type == SampleType::uint16;
  auto file = fmt::format("P{}\n{} {}\n{}\n", channels == 1 ? 5 : 6, size.columns, size.rows, deep ? 65535 : 255);
  if (!deep) return file.append(reinterpret_cast<const char*>(image.bytes.data()), image.bytes.size());
  for (const auto sample : image.samples<std::uint16_t>())
    file += {static_cast<char>(sample >> 8), static_cast<char>(sample)};
  return file;
}

void ffmpeg(const Words& arguments) {
  const auto run = Process(Words{"ffmpeg", "-nostdin", "-y", "-v", "error"} + arguments).wait();
  if (run.code != 0) throw std::runtime_error("ffmpeg failed: " + run.err);
}

}  // namespace tessera::test
