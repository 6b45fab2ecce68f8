#include "nn/cnn.hpp"

#include <algorithm>

namespace tessera::nn {
namespace {

constexpr int hidden_layer = 3;
constexpr int output_layer = 4;

}  // namespace

std::vector<float> Cnn::pack(CnnModel model) {
  shape_ = model.shape;
  packing_ = Packing(model.layers());
  return packing_.pack(model.layers());
}

CnnModel Cnn::unpack(std::span<const float> packed) const {
  CnnModel model(shape_);
  packing_.unpack(packed, model.layers());
  return model;
}

Index Cnn::training_bytes() const {
  // Maps, their gradients and their winners, and the parts of the weights' gradient.
  return 12 * (shape_.values_at(0) + shape_.values_at(1) + shape_.values_at(2) + shape_.values_at(3));
}

Index Cnn::best_batch() const { return engine::Device::is_gpu() ? 4096 : Index{64} * layers_.device.threads(); }

// A core's image stays in its own cache from layer to layer, but the hidden layer's weights must serve many.
Index Cnn::best_chunk() const { return engine::Device::is_gpu() ? 512 : layers_.device.threads(); }

Index Cnn::best_bytes() const {
  return bytes_of<float>(best_chunk() * (shape_.values_at(0) + shape_.values_at(1) + shape_.values_at(2)) +
                         best_batch() * (shape_.values_at(3) + shape_.hidden));
}

std::array<Convolution, 3> Cnn::convolutions(std::span<const float> weights, Index images, float* features,
                                             bool trains) {
  std::array<Convolution, 3> all{};
  for (int layer = 0; layer < 3; ++layer) {
    const Index outputs = images * shape_.values_at(layer + 1);
    all[layer] = {.images = static_cast<int>(images),
                  .side = static_cast<int>(shape_.side_at(layer)),
                  .depth = static_cast<int>(shape_.depth_at(layer)),
                  .weights = packing_.layers[layer].part_of(weights).data(),
                  .inputs = maps_[layer].data(),
                  .outputs = layer == 2 ? features : at_least(maps_[layer + 1], outputs).data(),
                  .winners = trains ? at_least(winners_[layer], outputs).data() : nullptr};
    convolve(layers_.device, all[layer]);
  }
  return all;
}

std::vector<float> Cnn::hidden(std::span<const float> weights, std::span<const std::uint8_t> images,
                               Index memory_bytes) {
  const Index pixels = shape_.values_at(0);
  const auto fetch = [&](Index first, Index count) { return images.subspan(first * pixels, count * pixels); };
  return hidden(weights, std::ssize(images) / pixels, fetch, memory_bytes);
}

std::vector<float> Cnn::hidden(std::span<const float> weights, Index count, const Fetch& fetch, Index memory_bytes) {
  auto& device = layers_.device;
  const auto fitting = [&](Index best) {
    return std::max<Index>(1, best * std::min(memory_bytes, best_bytes()) / best_bytes());
  };
  const Index batch = fitting(best_batch());
  const Index chunk = fitting(best_chunk());
  const auto& layer = packing_.layers[hidden_layer];
  hidden_.reserve(count * shape_.hidden);
  for (Index first = 0; first < count; first += batch) {
    const Index in_batch = std::min(batch, count - first);
    float* const features = at_least(maps_[3], in_batch * layer.inputs).data();
    for (Index done = 0; done < in_batch; done += chunk) {
      const Index in_chunk = std::min(chunk, in_batch - done);
      normalise(device, fetch(first + done, in_chunk), shape_, at_least(maps_[0], in_chunk * shape_.values_at(0)));
      convolutions(weights, in_chunk, features + done * layer.inputs, false);
    }
    rectify(device, layers_.forward(layer, weights, features, in_batch, hidden_.data() + first * shape_.hidden),
            layer.biases_in(weights), {});
  }
  return hidden_.download(device);
}

double Cnn::gradient(std::span<const float> weights, std::span<const std::uint8_t> images,
                     std::span<const Augmentation> changes, std::span<const float> dropout,
                     std::span<const Target> targets, std::span<float> gradient) {
  auto& device = layers_.device;
  const Index count = std::ssize(changes);
  // They take turns: the first holds the gradients of the features and of the first maps, the second those between.
  auto of_outputs = at_least(of_maps_[0], count * shape_.values_at(1));
  auto of_inputs = at_least(of_maps_[1], count * shape_.values_at(2));
  augment(device, images, shape_, uploaded(device, changes_, changes), of_outputs,
          at_least(maps_[0], count * shape_.values_at(0)));
  float* const features = at_least(maps_[3], count * shape_.values_at(3)).data();
  const auto convolved = convolutions(weights, count, features, true);

  const auto& first = packing_.layers[hidden_layer];
  const auto& second = packing_.layers[output_layer];
  const auto hidden = layers_.forward(first, weights, features, count, hidden_.reserve(count * shape_.hidden));
  const auto factors = uploaded(device, dropout_, dropout);
  rectify(device, hidden, first.biases_in(weights), factors);
  const auto logits = layers_.forward(second, weights, hidden.values, count, logits_.reserve(count * shape_.classes));
  add_biases(device, logits, second.biases_in(weights));
  layers_.loss(logits, targets);

  const auto of_hidden =
      layers_.backward(second, weights, hidden.values, logits, gradient, of_hidden_.reserve(hidden_.size()));
  relu_backward(device, of_hidden, hidden.span(), factors);
  layers_.backward(first, weights, features, of_hidden, gradient, of_outputs.data());
  for (int number = 2; number >= 0; --number) {
    const auto& layer = convolved[number];
    const auto& packed = packing_.layers[number];
    const int per_channel = layer.weights_per_channel();
    const Index parts = gradient_parts(device, layer);
    const Rows matrix{at_least(parts_, parts * channels * per_channel).data(), parts, channels * per_channel};
    const auto by_channel = at_least(by_channel_, matrix.columns);
    weight_gradients(device, layer, of_outputs, matrix.span());
    sum_rows(device, matrix, by_channel);
    transpose(device, by_channel, channels, per_channel, packed.part_of(gradient));
    if (number == 0) break;
    transpose(device, packed.part_of(weights), per_channel - 1, channels, by_channel);
    input_gradients(device, layer, of_outputs, by_channel, of_inputs);
    std::swap(of_outputs, of_inputs);
  }
  return layers_.take_loss();
}

}  // namespace tessera::nn
