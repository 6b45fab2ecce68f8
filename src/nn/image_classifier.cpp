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

std::vector<Prediction> ImageClassifier::classify(std::span<const CnnInput> inputs, double& network_seconds) {
  joined_.clear();
  for (const auto& input : inputs) joined_.insert(joined_.end(), input.pixels.begin(), input.pixels.end());
  const Stopwatch network;
  const auto hidden = cnn_.hidden(weights_.span(), uploaded(device_, pixels_, joined_), workspace_bytes_);
  network_seconds += network.seconds();
  auto predictions = head_->predict(hidden, device_.threads());
  for (std::size_t i = 0; i < inputs.size(); ++i)
    predictions[i].is_featureless = is_featureless(model_, predictions[i].best, inputs[i].texture);
  return predictions;
}

}  // namespace tessera::nn
