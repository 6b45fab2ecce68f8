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

std::array<Convolution, 3> Cnn::convolutions(const float* weights, Index images, float* features, bool trains) {
  std::array<Convolution, 3> all{};
  for (int layer = 0; layer < 3; ++layer) {
    const Index outputs = images * shape_.values_at(layer + 1);
    all[layer] = {.images = static_cast<int>(images),
                  .side = static_cast<int>(shape_.side_at(layer)),
                  .depth = static_cast<int>(shape_.depth_at(layer)),
                  .weights = weights + packing_.layers[layer].offset,
                  .inputs = maps_[layer].data(),
                  .outputs = layer == 2 ? features : at_least(maps_[layer + 1], outputs),
                  .winners = trains ? at_least(winners_[layer], outputs) : nullptr};
    convolve(layers_.device, all[layer]);
  }
  return all;
}

std::vector<float> Cnn::hidden(const float* weights, const std::uint8_t* pictures, Index count, Index memory_bytes) {
  auto& device = layers_.device;
  const bool on_gpu = engine::Device::is_gpu();
  const Index fitting = std::max<Index>(1, memory_bytes / bytes_of<float>(2 * shape_.values_at(1)));
  // A core's picture stays in its own cache from layer to layer, but the hidden layer's weights must serve many.
  const Index batch = std::min(fitting, on_gpu ? 1024 : Index{64} * device.threads());
  const Index chunk = on_gpu ? batch : std::min<Index>(batch, device.threads());
  const auto& layer = packing_.layers[hidden_layer];
  hidden_.reserve(count * shape_.hidden);
  for (Index first = 0; first < count; first += batch) {
    const Index in_batch = std::min(batch, count - first);
    float* const features = at_least(maps_[3], in_batch * layer.inputs);
    for (Index done = 0; done < in_batch; done += chunk) {
      const Index images = std::min(chunk, in_batch - done);
      normalise(device, pictures + (first + done) * shape_.values_at(0), images, shape_,
                at_least(maps_[0], images * shape_.values_at(0)));
      convolutions(weights, images, features + done * layer.inputs, false);
    }
    rectify(device, layers_.forward(layer, weights, features, in_batch, hidden_.data() + first * shape_.hidden),
            weights + layer.biases(), nullptr);
  }
  return hidden_.download(device);
}

double Cnn::gradient(const float* weights, const std::uint8_t* pictures, std::span<const View> views,
                     std::span<const float> dropout, std::span<const Target> targets, float* gradient) {
  auto& device = layers_.device;
  const Index count = std::ssize(views);
  // They take turns: the first holds the gradients of the features and of the first maps, the second those between.
  float* of_outputs = at_least(of_maps_[0], count * shape_.values_at(1));
  float* of_inputs = at_least(of_maps_[1], count * shape_.values_at(2));
  render_views(device, pictures, shape_, views_.upload(device, views), count, of_outputs,
               at_least(maps_[0], count * shape_.values_at(0)));
  float* const features = at_least(maps_[3], count * shape_.values_at(3));
  const auto convolved = convolutions(weights, count, features, true);

  const auto& first = packing_.layers[hidden_layer];
  const auto& second = packing_.layers[output_layer];
  const auto hidden = layers_.forward(first, weights, features, count, hidden_.reserve(count * shape_.hidden));
  rectify(device, hidden, weights + first.biases(), dropout_.upload(device, dropout));
  const auto logits = layers_.forward(second, weights, hidden.values, count, logits_.reserve(count * shape_.classes));
  add_biases(device, logits, weights + second.biases());
  layers_.loss(logits, targets);

  const auto of_hidden =
      layers_.backward(second, weights, hidden.values, logits, gradient, of_hidden_.reserve(hidden_.size()));
  relu_backward(device, of_hidden, hidden.values, dropout_.data());
  layers_.backward(first, weights, features, of_hidden, gradient, of_outputs);
  for (int number = 2; number >= 0; --number) {
    const auto& layer = convolved[number];
    const int per_channel = layer.weights_per_channel();
    const Index parts = gradient_parts(device, layer);
    const Rows matrix{at_least(parts_, parts * channels * per_channel), parts, channels * per_channel};
    float* const by_channel = at_least(by_channel_, matrix.columns);
    weight_gradients(device, layer, of_outputs, matrix.values);
    sum_rows(device, matrix, by_channel);
    transpose(device, by_channel, channels, per_channel, gradient + packing_.layers[number].offset);
    if (number == 0) break;
    transpose(device, layer.weights, per_channel - 1, channels, by_channel);
    input_gradients(device, layer, of_outputs, by_channel, of_inputs);
    std::swap(of_outputs, of_inputs);
  }
  return layers_.take_loss();
}

}  // namespace tessera::nn
