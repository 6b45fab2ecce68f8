#include "jobs/neural/pictures.hpp"

#include "base/resample.hpp"

namespace tessera {

std::vector<std::uint8_t> square_picture(const Image& image, Index side) {
  std::vector<std::uint8_t> grey(image.layout.size.pixels());
  to_grey(image, full_scale(image), grey);
  return resize(grey, image.layout.size, {side, side});
}

}  // namespace tessera
