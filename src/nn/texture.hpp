#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "nn/model.hpp"

// A network that never saw a blank picture or noise may take either for a plain or a busy class, and be sure of it. So
// both are told from the pixels.
namespace tessera::nn {

Texture texture_of(std::span<const std::uint8_t> picture, const CnnShape& shape);

/// For each class, the least texture of a known picture: well below that of its own `pictures`.
std::vector<Texture> find_texture_limits(std::span<const std::uint8_t> pictures, std::span<const Index> classes,
                                         const CnnShape& shape);

/// Whether the texture is below the limits of the class. A model without limits finds nothing featureless.
bool is_featureless(const Classifier& classifier, Index predicted, Texture texture);

}  // namespace tessera::nn
