#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "nn/model.hpp"

// A network that never saw a blank image or noise may take either for a plain or a busy class, and be sure of it. So
// both are told from the pixels.
namespace tessera::nn {

/// How far apart the pixels are that are compared: so far that resizing has not blurred one pixel of noise into the
/// other.
inline Index texture_lag(const CnnShape& shape) { return std::max<Index>(2, shape.side / 32); }

Texture texture_of(std::span<const std::uint8_t> image, const CnnShape& shape);

/// For each class, the minimum texture of a known image: well below that of its own `images`.
std::vector<Texture> find_texture_limits(std::span<const std::uint8_t> images, std::span<const Index> classes,
                                         const CnnShape& shape);

/// Whether the texture is below the limits of the class. A model without limits finds nothing featureless.
bool is_featureless(const Classifier& classifier, Index predicted, Texture texture);

}  // namespace tessera::nn
