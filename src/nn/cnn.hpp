#pragma once

#include "nn/kernels/convolution.hpp"
#include "nn/kernels/views.hpp"
#include "nn/layers.hpp"

namespace tessera::nn {

/// Runs the CNN on a device, with weights and (picture, y, x, channel) pictures that the caller keeps there.
class Cnn {
 public:
  explicit Cnn(engine::Device& device) : layers_(device) {}

  /// Takes the model's shape for the calls that follow, and returns its packed weights.
  std::vector<float> pack(CnnModel model);
  [[nodiscard]] CnnModel unpack(std::span<const float> packed) const;

  /// (picture, unit) of the hidden layer, after its ReLU and before any dropout.
  std::vector<float> hidden(const float* weights, const std::uint8_t* pictures, Index count, Index memory_bytes);

  /// Writes the gradient of the views' loss, and returns that loss. `dropout` has a factor for each (view, unit).
  double gradient(const float* weights, const std::uint8_t* pictures, std::span<const View> views,
                  std::span<const float> dropout, std::span<const Target> targets, float* gradient);

  /// What `gradient` needs for each view.
  [[nodiscard]] Index training_bytes() const;

 private:
  /// From `maps_[0]`, through the other maps, into `features`.
  std::array<Convolution, 3> convolutions(const float* weights, Index images, float* features, bool trains);

  Layers layers_;
  CnnShape shape_;
  Packing packing_{{}};
  using Floats = engine::Buffer<float>;
  using Bytes = engine::Buffer<std::uint8_t>;
  std::array<Floats, 4> maps_{Floats{"nn::inputs"}, Floats{"nn::maps"}, Floats{"nn::maps"}, Floats{"nn::features"}};
  std::array<Floats, 2> of_maps_{Floats{"nn::map_gradients"}, Floats{"nn::map_gradients"}};
  std::array<Bytes, 3> winners_{Bytes{"nn::winners"}, Bytes{"nn::winners"}, Bytes{"nn::winners"}};
  engine::Buffer<View> views_{"nn::views"};
  Floats dropout_{"nn::dropout"};
  Floats hidden_{"nn::hidden"};
  Floats of_hidden_{"nn::hidden_gradient"};
  Floats logits_{"nn::logits"};
  Floats parts_{"nn::gradient_parts"};
  Floats by_channel_{"nn::weights_by_channel"};
};

}  // namespace tessera::nn
