#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/image.hpp"
#include "engine/context.hpp"
#include "nn/cnn.hpp"
#include "nn/open_set.hpp"
#include "nn/stager.hpp"

namespace tessera::nn {

struct CnnInput {
  std::vector<std::uint8_t> pixels{};
  Texture texture{};
};

/// A trained CNN on a device.
class ImageClassifier {
 public:
  explicit ImageClassifier(engine::Context& context) : device_(context.device()), cnn_(device_) {}

  /// `passes` and `seed` are those of the dropout score.
  void load(Classifier model, Index passes, Index seed);
  [[nodiscard]] const Classifier& model() const { return model_; }

  /// Draws the model, and room for the images that run at once. Without that, `classify` takes them one by one.
  [[nodiscard]] std::array<engine::Lease, 2> take_memory(engine::Budget& budget);
  [[nodiscard]] Index best_batch() const { return cnn_.best_batch(); }

  /// Any thread may call this.
  [[nodiscard]] CnnInput input_of(const Image& image) const;
  /// (image, unit) of the hidden layer.
  std::vector<float> hidden(std::span<const CnnInput> inputs);
  /// Adds the time of the network, without its last layer, to `network_seconds`.
  std::vector<Prediction> classify(std::span<const CnnInput> inputs, double& network_seconds);

 private:
  engine::Device& device_;
  Cnn cnn_;
  Classifier model_{CnnModel({.classes = 1, .side = min_side, .hidden = 1})};
  std::optional<OpenSetHead> head_;
  Index workspace_bytes_ = 0;
  Stager stager_;
  engine::Buffer<float> weights_{"nn::weights"};
  engine::Buffer<std::uint8_t> pixels_{"nn::images"};
};

}  // namespace tessera::nn
