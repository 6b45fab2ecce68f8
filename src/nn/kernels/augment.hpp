#pragma once

#include <cstdint>
#include <span>

#include "engine/device.hpp"
#include "nn/model.hpp"

// From square (image, y, x, channel) images to the CNN's inputs. All calls are queued.
namespace tessera::nn {

/// One random change of a training image.
struct Augmentation {
  Index image;
  float warp[2][3];  ///< takes (x, y, 1) of the input, from its centre, to x and y of the image, from its centre
  float contrast;
  float brightness;  ///< added to the input
  float sharpness;   ///< how much of a pixel's difference from its neighbours is added; below 0 it blurs
};

void normalise(engine::Device& device, std::span<const std::uint8_t> images, const CnnShape& shape,
               std::span<float> inputs);

/// Makes an input for each of the `changes`. `scratch` is at least as large as `inputs`.
void augment(engine::Device& device, std::span<const std::uint8_t> images, const CnnShape& shape,
             std::span<const Augmentation> changes, std::span<float> scratch, std::span<float> inputs);

}  // namespace tessera::nn
