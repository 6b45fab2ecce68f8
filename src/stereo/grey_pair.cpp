#include "stereo/grey_pair.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tessera::stereo {
namespace {

std::vector<std::uint8_t> square_means(const std::vector<std::uint8_t>& image, ImageSize size, int factor) {
  const ImageSize small{size.rows / factor, size.columns / factor};
  const double weight = 1.0 / factor / factor;
  std::vector<std::uint8_t> means(small.pixels());
  std::vector<std::uint32_t> column_sums(size.columns);
  for (Index y = 0; y < small.rows; ++y) {
    std::ranges::fill(column_sums, 0);
    for (Index row = y * factor; row < (y + 1) * factor; ++row) {
      std::transform(column_sums.begin(), column_sums.end(), &image[row * size.columns], column_sums.begin(),
                     std::plus{});
    }
    for (Index x = 0; x < small.columns; ++x) {
      const std::uint32_t* sums = &column_sums[x * factor];
      const std::uint32_t half = factor * factor / 2;
      means[y * small.columns + x] = static_cast<std::uint8_t>(std::accumulate(sums, sums + factor, half) * weight);
    }
  }
  return means;
}

}  // namespace

GreyPair shrunk(const GreyPair& pair, int factor) {
  return {{pair.size.rows / factor, pair.size.columns / factor},
          square_means(pair.left, pair.size, factor),
          square_means(pair.right, pair.size, factor)};
}

std::uint8_t sample_at(std::span<const std::uint8_t> plane, ImageSize size, Point place) {
  const Point last{static_cast<double>(size.columns - 1), static_cast<double>(size.rows - 1)};
  if (!(place.x >= -0.5 && place.x <= last.x + 0.5 && place.y >= -0.5 && place.y <= last.y + 0.5)) return 0;
  const Point inside{std::clamp(place.x, 0.0, last.x), std::clamp(place.y, 0.0, last.y)};
  const auto x = static_cast<Index>(inside.x);
  const auto y = static_cast<Index>(inside.y);
  const auto along = [&](Index row) {
    const std::uint8_t* first = &plane[row * size.columns + x];
    return first[0] + (first[x + 1 < size.columns ? 1 : 0] - first[0]) * (inside.x - static_cast<double>(x));
  };
  const double above = along(y);
  const double below = along(std::min(y + 1, size.rows - 1));
  return static_cast<std::uint8_t>(std::lround(above + (below - above) * (inside.y - static_cast<double>(y))));
}

}  // namespace tessera::stereo
