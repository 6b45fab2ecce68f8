#include <cmath>
#include <random>

#include "nn/cnn.hpp"
#include "nn/lstm.hpp"
#include "tests/nn/reference.hpp"
#include "tests/support/kernel_variants.hpp"

namespace tessera::test {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;

constexpr Index ample_bytes = 64 * mebibyte;
/// Single precision, over sums of a few thousand terms of about 1.
constexpr double rounding = 2e-5;

std::vector<float> noise(Index count, float deviation, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal(0, deviation);
  std::vector<float> values(count);
  for (float& value : values) value = normal(random);
  return values;
}

template <class Model>
Model with_biases(Model model) {
  for (auto* layer : model.layers()) layer->biases = noise(layer->outputs, 0.2F, 1);
  return model;
}

struct Slope {
  std::size_t layer;
  std::vector<float> nn::Dense::*part;
  std::size_t index;
  double value;
};

/// Central differences of the reference's loss, for a few weights and biases of every layer.
template <class Model, class Loss>
std::vector<Slope> finite_differences(Model model, int per_part, const Loss& loss) {
  std::vector<Slope> slopes;
  std::mt19937 random(7);
  const auto layers = model.layers();
  for (std::size_t layer = 0; layer < layers.size(); ++layer) {
    for (const auto part : {&nn::Dense::weights, &nn::Dense::biases}) {
      auto& values = layers[layer]->*part;
      for (int i = 0; i < per_part; ++i) {
        const auto index = random() % values.size();
        const float own = values[index];
        const double above = values[index] = own + 1e-6F;
        const double loss_above = loss(model);
        const double below = values[index] = own - 1e-6F;
        slopes.push_back({layer, part, index, (loss_above - loss(model)) / (above - below)});
        values[index] = own;
      }
    }
  }
  EXPECT_GT(std::ranges::count_if(slopes, [](const Slope& slope) { return std::abs(slope.value) > 50 * rounding; }),
            std::ssize(slopes) / 4);
  return slopes;
}

template <class Model>
void expect_slopes(Model gradient, const std::vector<Slope>& slopes) {
  for (const auto& [layer, part, index, value] : slopes) {
    EXPECT_NEAR((gradient.layers()[layer]->*part)[index], value, rounding) << "layer " << layer << ", at " << index;
  }
}

TEST(LstmReference, GivesOneStepAsWorkedOnPaper) {
  nn::LstmModel model({.units = 1, .layers = 1, .window = 1});
  model.input.weights = {1, 1, 0};
  model.cells[0].weights = {0, 0, 1, 0, 0, 0, 0, 0};
  model.output.weights = {2, 0, 0};
  // Both gates stand at a half, so the output is tanh(tanh(0.75) / 2) / 2.
  EXPECT_NEAR(reference::lstm_logits(model, std::array{0.5F, 0.25F, 9.0F})[0], 0.307312, 1e-6);
}

TEST(Lstm, MatchesTheReferenceAndItsFiniteDifferences) {
  for (const nn::LstmShape shape : {nn::LstmShape{32, 2, 23}, {5, 1, 1}, {37, 3, 6}, {16, 1, 8}}) {
    SCOPED_TRACE(shape.units);
    const auto model =
        with_biases(nn::random_lstm(shape, 3, shape.units == 37 ? nn::Frame::sensor : nn::Frame::wearer));
    std::vector<Index> starts;
    std::vector<nn::Target> targets;
    for (int window = 0; window < 37; ++window) {
      starts.push_back(window * 2L);
      targets.push_back({window % 3, window % 3 == 0 ? 0.1F : 0.03F});
    }
    const auto signal = noise((starts.back() + shape.window) * nn::axes, 1.5F, 2);
    const auto logits_of = [&](const nn::LstmModel& of, Index start) {
      return reference::lstm_logits(of, std::span(signal).subspan(start * nn::axes));
    };
    const auto loss_of = [&](const nn::LstmModel& of) {
      double loss = 0;
      for (std::size_t i = 0; i < starts.size(); ++i)
        loss += targets[i].weight * reference::cross_entropy(logits_of(of, starts[i]), targets[i].label);
      return loss;
    };
    reference::Values expected;
    for (const Index start : starts) std::ranges::copy(logits_of(model, start), std::back_inserter(expected));
    const auto slopes = finite_differences(model, 5, loss_of);

    for_each_kernel_variant([&](engine::Kernels kernels) {
      engine::Device device({.threads = 2}, kernels);
      nn::Lstm lstm(device);
      engine::Buffer<float> weights("weights");
      engine::Buffer<float> on_device("signal");
      engine::Buffer<float> gradient("gradient");
      weights.upload(device, lstm.pack(model));
      on_device.upload(device, signal);
      for (const Index bytes : {Index{1}, ample_bytes}) {
        EXPECT_THAT(lstm.logits(weights.span(), on_device.span(), starts, bytes),
                    Pointwise(DoubleNear(rounding), expected));
      }
      EXPECT_NEAR(
          lstm.gradient(weights.span(), on_device.span(), starts, targets, nn::at_least(gradient, weights.size())),
          loss_of(model), rounding);
      expect_slopes(lstm.unpack(gradient.download(device)), slopes);
    });
  }
}

TEST(Cnn, MatchesTheReferenceAndItsFiniteDifferences) {
  for (const nn::CnnShape shape : {nn::CnnShape{3, 46, 16}, {2, 59, 7}, {2, 47, 5, nn::colours}}) {
    SCOPED_TRACE(shape.side);
    constexpr Index count = 3;
    const auto model = with_biases(nn::random_cnn(shape, 4));
    const Index pixels = shape.values_at(0);
    std::vector<std::uint8_t> images(count * pixels);
    std::ranges::generate(images, std::mt19937(5));
    std::vector<nn::Augmentation> changes;
    std::vector<nn::Target> targets;
    std::vector<float> dropout;
    reference::Values expected;
    const auto hidden_of = [&](const nn::CnnModel& of, Index image) {
      return reference::cnn_hidden(of, std::span(images).subspan(image * pixels, pixels));
    };
    for (int image = 0; image < count; ++image) {
      changes.push_back({image, {{1, 0, 0}, {0, 1, 0}}, 1, 0, 0});
      targets.push_back({image % 2, 0.3F, 0.1F * static_cast<float>(image)});
      for (Index unit = 0; unit < shape.hidden; ++unit) dropout.push_back((unit + image) % 4 == 0 ? 0 : 1.25F);
      std::ranges::copy(hidden_of(model, image), std::back_inserter(expected));
    }
    const auto loss_of = [&](const nn::CnnModel& of) {
      double loss = 0;
      for (Index image = 0; image < count; ++image) {
        auto hidden = hidden_of(of, image);
        for (Index unit = 0; unit < shape.hidden; ++unit) hidden[unit] *= dropout[image * shape.hidden + unit];
        const auto logits = reference::affine(of.output, hidden);
        const auto [label, weight, smoothing] = targets[image];
        loss += weight * (1 - smoothing) * reference::cross_entropy(logits, label);
        for (int other = 0; other < shape.classes; ++other)
          loss += weight * smoothing * reference::cross_entropy(logits, other) / static_cast<double>(shape.classes);
      }
      return loss;
    };
    const auto slopes = finite_differences(model, 4, loss_of);

    for_each_kernel_variant([&](engine::Kernels kernels) {
      engine::Device device({.threads = 2}, kernels);
      nn::Cnn cnn(device);
      engine::Buffer<float> weights("weights");
      engine::Buffer<std::uint8_t> on_device("images");
      engine::Buffer<float> gradient("gradient");
      weights.upload(device, cnn.pack(model));
      on_device.upload(device, images);
      for (const Index bytes : {Index{1}, ample_bytes}) {
        EXPECT_THAT(cnn.hidden(weights.span(), on_device.span(), bytes), Pointwise(DoubleNear(rounding), expected));
      }
      EXPECT_NEAR(cnn.gradient(weights.span(), on_device.span(), changes, dropout, targets,
                               nn::at_least(gradient, weights.size())),
                  loss_of(model), rounding);
      expect_slopes(cnn.unpack(gradient.download(device)), slopes);
    });
  }
}

}  // namespace
}  // namespace tessera::test
