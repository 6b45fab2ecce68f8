#pragma once

#include <functional>

#include "nn/kernels/augment.hpp"
#include "nn/kernels/convolution.hpp"
#include "nn/layers.hpp"

namespace tessera::nn {

/// Runs the CNN on a device, with weights and (image, y, x, channel) images that the caller keeps there.
class Cnn {
 public:
  explicit Cnn(engine::Device& device) : layers_(device) {}

  /// Takes the model's shape for the calls that follow, and returns its packed weights.
  std::vector<float> pack(CnnModel model);
  [[nodiscard]] CnnModel unpack(std::span<const float> packed) const;

  /// (image, unit) of the hidden layer, after its ReLU and before any dropout. Takes as many images at a time as
  /// `memory_bytes` allow.
  std::vector<float> hidden(std::span<const float> weights, std::span<const std::uint8_t> images, Index memory_bytes);
  /// The same for `count` images, of which `fetch` brings a few at a time to the device while the last few run.
  using Fetch = std::function<std::span<const std::uint8_t>(Index first, Index count)>;
  std::vector<float> hidden(std::span<const float> weights, Index count, const Fetch& fetch, Index memory_bytes);
  /// The batch with which `hidden` is fastest, and what it then takes.
  [[nodiscard]] Index best_batch() const;
  [[nodiscard]] Index best_bytes() const;

  /// Writes the gradient of the loss on the changed images, and returns that loss. `dropout` has a factor for each
  /// (change, unit).
  double gradient(std::span<const float> weights, std::span<const std::uint8_t> images,
                  std::span<const Augmentation> changes, std::span<const float> dropout,
                  std::span<const Target> targets, std::span<float> gradient);
  /// What `gradient` needs for each change.
  [[nodiscard]] Index training_bytes() const;

 private:
  /// The images that go through the convolutions together.
  [[nodiscard]] Index best_chunk() const;
  /// From `maps_[0]`, through the other maps, into `features`.
  std::array<Convolution, 3> convolutions(std::span<const float> weights, Index images, float* features, bool trains);

  Layers layers_;
  CnnShape shape_;
  Packing packing_{{}};
  using Floats = engine::Buffer<float>;
  using Bytes = engine::Buffer<std::uint8_t>;
  std::array<Floats, 4> maps_{Floats{"nn::inputs"}, Floats{"nn::maps"}, Floats{"nn::maps"}, Floats{"nn::features"}};
  std::array<Floats, 2> of_maps_{Floats{"nn::map_gradients"}, Floats{"nn::map_gradients"}};
  std::array<Bytes, 3> winners_{Bytes{"nn::winners"}, Bytes{"nn::winners"}, Bytes{"nn::winners"}};
  engine::Buffer<Augmentation> changes_{"nn::augmentations"};
  Floats dropout_{"nn::dropout"};
  Floats hidden_{"nn::hidden"};
  Floats of_hidden_{"nn::hidden_gradient"};
  Floats logits_{"nn::logits"};
  Floats parts_{"nn::gradient_parts"};
  Floats by_channel_{"nn::weights_by_channel"};
};

}  // namespace tessera::nn
