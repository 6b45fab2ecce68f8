#pragma once

#include <cstdint>

#include "engine/device.hpp"
#include "nn/model.hpp"

// From square pictures to the CNN's inputs. All calls are queued.
namespace tessera::nn {

/// One way of looking at a training picture.
struct View {
  Index picture;
  float warp[2][3];  ///< takes (x, y, 1) of the view, from its centre, to x and y of the picture, from its centre
  float contrast;
  float brightness;  ///< added to the input
  float sharpness;   ///< how much of a pixel's difference from its neighbours is added; below 0 it blurs
};

void normalise(engine::Device& device, const std::uint8_t* pictures, Index count, const CnnShape& shape, float* inputs);

/// `warped` is scratch of the size of `inputs`.
void render_views(engine::Device& device, const std::uint8_t* pictures, const CnnShape& shape, const View* views,
                  Index count, float* warped, float* inputs);

}  // namespace tessera::nn
