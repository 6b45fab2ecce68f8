#include "faces/crop.hpp"

#include <algorithm>
#include <tuple>

namespace tessera::faces {
namespace {

/// The first pixel and the number of reduced ones. Squares are counted from the image's edge, so that a face that
/// hardly moves is seen through the same ones.
std::pair<int, int> plan_axis(Index length, float centre, float reach, int factor) {
  const Index squares = length / factor;
  const auto last = static_cast<float>(squares - 1);
  const auto square_at = [&](float at) {
    return static_cast<int>(std::fmin(std::fmax(at / static_cast<float>(factor), 0.0F), last));
  };
  const int first = square_at(centre - reach);
  return {first * factor, std::max(first, square_at(centre + reach)) - first + 1};
}

/// `fixed` is the factor if that is known when compiling, which lets the loops be vectorised, and else 0.
template <int fixed, class Sum>
void reduce(const std::uint8_t* corner, Index pitch, const Crop& crop, std::uint8_t* pixels) {
  const int factor = fixed > 0 ? fixed : crop.factor;
  const int columns = crop.columns;
  const auto area = static_cast<Sum>(static_cast<Sum>(factor) * factor);
  std::vector<Sum> column_sums(static_cast<std::size_t>(columns) * factor);
  Sum* sums = column_sums.data();
  for (int row = 0; row < crop.rows; ++row, pixels += columns) {
    std::ranges::fill(column_sums, 0);
    for (int line = 0; line < factor; ++line, corner += pitch) {
      for (int x = 0; x < columns * factor; ++x) sums[x] += corner[x];
    }
    for (int column = 0; column < columns; ++column) {
      Sum sum = area / 2;
      for (int x = 0; x < factor; ++x) sum += sums[column * factor + x];
      pixels[column] = static_cast<std::uint8_t>(sum / area);
    }
  }
}

}  // namespace

Crop plan_crop(ImageSize size, const Frame& frame, const Registration& registration, float margin) {
  const float face = std::exp(frame.log_size);
  const float step = face / registration.face_px;
  const auto max_factor = static_cast<float>(std::min(size.rows, size.columns));
  Crop crop{.factor = static_cast<int>(std::fmin(std::fmax(std::round(step), 1.0F), max_factor))};
  const float turned = std::abs(std::cos(frame.roll)) + std::abs(std::sin(frame.roll));
  const float reach = turned * step * registration.middle_px() + margin * face + static_cast<float>(crop.factor);
  std::tie(crop.left, crop.columns) = plan_axis(size.columns, frame.centre.x, reach, crop.factor);
  std::tie(crop.top, crop.rows) = plan_axis(size.rows, frame.centre.y, reach, crop.factor);
  return crop;
}

void cut_crop(const GreyImage& image, const Crop& crop, std::uint8_t* pixels) {
  const Index pitch = image.size.columns;
  const std::uint8_t* corner = image.pixels.data() + crop.top * pitch + crop.left;
  if (crop.factor == 2) return reduce<2, std::uint16_t>(corner, pitch, crop, pixels);
  if (crop.factor == 3) return reduce<3, std::uint16_t>(corner, pitch, crop, pixels);
  if (crop.factor > 3) return reduce<0, std::uint64_t>(corner, pitch, crop, pixels);
  for (Index row = 0; row < crop.rows; ++row)
    std::copy_n(corner + row * pitch, crop.columns, pixels + row * crop.columns);
}

}  // namespace tessera::faces
