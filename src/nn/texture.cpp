#include "nn/texture.hpp"

#include <algorithm>
#include <cmath>

namespace tessera::nn {
namespace {

/// For at most a row, so that the sum fits.
int squared_differences(const std::uint8_t* first, const std::uint8_t* second, Index count) {
  int sum = 0;
#pragma omp simd reduction(+ : sum)
  for (Index i = 0; i < count; ++i) sum += (first[i] - second[i]) * (first[i] - second[i]);
  return sum;
}

/// The mean over the planes of each one's own variance, so that a flat colour has none.
template <int depth>
double variance_of(std::span<const std::uint8_t> image) {
  const Index pixels = std::ssize(image) / depth;
  double variance = 0;
  for (int plane = 0; plane < depth; ++plane) {
    Index sum = 0;
    Index squares = 0;
    for (Index i = 0; i < pixels; ++i) {
      const int level = image[i * depth + plane];
      sum += level;
      squares += Index{level} * level;
    }
    variance += static_cast<double>(pixels * squares - sum * sum) / static_cast<double>(pixels * pixels * depth);
  }
  return variance;
}

}  // namespace

Texture texture_of(std::span<const std::uint8_t> image, const CnnShape& shape) {
  const Index lag = texture_lag(shape);
  const Index line = shape.side * shape.depth;
  Index squares = 0;
  for (Index y = 0; y < shape.side; ++y) {
    const std::uint8_t* const row = &image[y * line];
    squares += squared_differences(row, row + lag * shape.depth, line - lag * shape.depth);
    if (y >= lag) squares += squared_differences(row, row - lag * line, line);
  }
  const double semivariance = static_cast<double>(squares) / static_cast<double>(4 * (shape.side - lag) * line);
  const double variance = shape.depth == 1 ? variance_of<1>(image) : variance_of<colours>(image);
  return {static_cast<float>(std::sqrt(semivariance)),
          static_cast<float>(variance > 0 ? 1 - semivariance / variance : 0)};
}

std::vector<Texture> find_texture_limits(std::span<const std::uint8_t> images, std::span<const Index> classes,
                                         const CnnShape& shape) {
  std::vector<std::vector<Texture>> by_class(shape.classes);
  for (Index i = 0; i < std::ssize(classes); ++i)
    by_class[classes[i]].push_back(texture_of(images.subspan(i * shape.values_at(0), shape.values_at(0)), shape));
  std::vector<Texture> limits;
  for (auto& textures : by_class) {
    // One image in fifty may be a blank that slipped in.
    const auto low = [&](float Texture::*figure) {
      std::ranges::sort(textures, {}, figure);
      return textures[textures.size() / 50].*figure;
    };
    // The correlation of noise scatters about 0, and a class that looks like noise must keep its own images.
    constexpr float scatter = 0.05F;
    const float correlation = low(&Texture::correlation);
    limits.push_back({low(&Texture::detail) / 2, correlation - std::max(std::abs(correlation) / 2, scatter)});
  }
  return limits;
}

bool is_featureless(const Classifier& classifier, Index predicted, Texture texture) {
  if (classifier.texture_limits.empty()) return false;
  const auto& limits = classifier.texture_limits[predicted];
  return texture.detail < limits.detail || texture.correlation < limits.correlation;
}

}  // namespace tessera::nn
