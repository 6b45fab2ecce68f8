#include "nn/image_classifier.hpp"

#include "nn/square_image.hpp"
#include "nn/texture.hpp"

namespace tessera::nn {

void ImageClassifier::load(Classifier model, Index passes, Index seed) {
  model_ = std::move(model);
  head_.emplace(model_, passes, seed);
  weights_.upload(device_, cnn_.pack(model_.network));
}

std::array<engine::Lease, 2> ImageClassifier::take_memory(engine::Budget& budget) {
  // The weights are held as the file has them, and packed.
  const Index floats = 2 * weights_.size() + std::ssize(model_.exemplars) + 3 * std::ssize(model_.unknown_exemplars);
  std::array leases = {budget.take(engine::Pool::host, bytes_of<float>(floats), "the model"),
                       budget.take_up_to(engine::Pool::device, cnn_.best_bytes())};
  workspace_bytes_ = leases.back().bytes();
  return leases;
}

CnnInput ImageClassifier::input_of(const Image& image) const {
  const auto& shape = model_.network.shape;
  CnnInput input{square_image(image, shape.side, shape.depth)};
  input.texture = texture_of(input.pixels, shape);
  return input;
}

std::vector<float> ImageClassifier::hidden(std::span<const CnnInput> inputs) {
  const Index pixels = model_.network.shape.values_at(0);
  const auto all = at_least(pixels_, std::ssize(inputs) * pixels);
  const auto fetch = [&](Index first, Index count) {
    std::vector<Stager::Part> parts;
    for (const auto& input : inputs.subspan(first, count)) parts.push_back(std::as_bytes(std::span(input.pixels)));
    // A GPU may still be reading the last few, whereas cores find the same place in their cache.
    const auto own = all.subspan(engine::Device::is_gpu() ? first * pixels : 0, count * pixels);
    stager_.upload(device_, parts, own.data());
    return own;
  };
  return cnn_.hidden(weights_.span(), std::ssize(inputs), fetch, workspace_bytes_);
}

std::vector<Prediction> ImageClassifier::classify(std::span<const CnnInput> inputs, double& network_seconds) {
  const Stopwatch network;
  const auto units = hidden(inputs);
  network_seconds += network.seconds();
  auto predictions = head_->predict(units, device_.threads());
  for (std::size_t i = 0; i < inputs.size(); ++i)
    predictions[i].is_featureless = is_featureless(model_, predictions[i].best, inputs[i].texture);
  return predictions;
}

}  // namespace tessera::nn
