#include "nn/cnn_training.hpp"

#include <cmath>
#include <numbers>

#include "base/matrix.hpp"
#include "base/random.hpp"
#include "learn/softmax.hpp"
#include "nn/calibration.hpp"
#include "nn/cnn.hpp"
#include "nn/open_set.hpp"
#include "nn/square_image.hpp"
#include "nn/texture.hpp"

namespace tessera::nn {
namespace {

/// Without it the probabilities saturate, and say little of whether an image is known.
constexpr float label_smoothing = 0.1F;

/// Turns, zooms, stretches, shifts and mirrors the image, and changes its contrast, brightness and sharpness.
Augmentation random_change(Index image, Index side, const CnnTraining& settings, Random& random) {
  const auto within = [&](double limit) { return static_cast<float>(limit * (2 * random.uniform() - 1)); };
  const float angle = within(settings.rotation_degrees * std::numbers::pi / 180);
  const float zoom = std::exp(within(0.15));
  const float stretch = std::exp(within(0.15));
  const float across = zoom * stretch * (random.uniform() < 0.5 && !settings.never_mirrors ? -1.0F : 1.0F);
  const float down = zoom / stretch;
  const double shift = 0.08 * static_cast<double>(side);
  return {.image = image,
          .warp = {{across * std::cos(angle), -down * std::sin(angle), within(shift)},
                   {across * std::sin(angle), down * std::cos(angle), within(shift)}},
          .contrast = std::exp(within(0.25)),
          .brightness = within(0.25),
          .sharpness = within(1)};
}

std::vector<Index> shuffled(Index count, Index seed, Index epoch) {
  auto order = first_indices(count);
  Random random(seed, Purpose::nn_order, epoch);
  for (Index i = count - 1; i > 0; --i) std::swap(order[i], order[random.below(i + 1)]);
  return order;
}

/// `hidden` is (image, unit) of the images that gave the classifier's unknown exemplars.
double share_rejected(Classifier classifier, const Images& unknown, std::span<const float> hidden, int threads) {
  constexpr Index folds = 5;
  const auto& shape = classifier.network.shape;
  const Index count = std::ssize(unknown.classes);
  const auto all = classifier.unknown_exemplars;
  double rejected = 0;
  for (Index fold = 0; fold < folds; ++fold) {
    Index image = count * fold / folds;
    const Index first = image * shape.hidden;
    const Index end = count * (fold + 1) / folds * shape.hidden;
    auto& others = classifier.unknown_exemplars = all;
    others.erase(others.begin() + first, others.begin() + end);
    for (auto& prediction : OpenSetHead(classifier, 1, 0).predict(hidden.subspan(first, end - first), threads)) {
      const auto pixels = std::span(unknown.pixels).subspan(image++ * shape.values_at(0), shape.values_at(0));
      prediction.is_featureless = is_featureless(classifier, prediction.best, texture_of(pixels, shape));
      rejected += prediction.is_known(Score::distance, classifier.thresholds) ? 0 : 1;
    }
  }
  return rejected / static_cast<double>(count);
}

}  // namespace

Index depth_for(std::span<const LabelledImage> images, Index classes) {
  std::vector<Index> surplus(classes + 1);
  for (const auto& image : images) surplus[image.label] += image.has_colour ? 9 : -1;
  return *std::max_element(surplus.begin(), surplus.end() - 1) >= 0 ? colours : 1;
}

ImageSplits::ImageSplits(std::vector<LabelledImage> images, std::vector<std::string> names, Index depth,
                         const CnnTraining& settings)
    : classes(std::move(names)), shape{std::ssize(classes), settings.shape.side, settings.shape.hidden, depth} {
  std::vector<Index> known;
  for (const auto& image : images) {
    if (image.label < shape.classes) known.push_back(image.label);
  }
  const auto is_held_out = choose_held_out(known, settings.validation, settings.schedule.seed);
  for (std::size_t i = 0; i < images.size(); ++i) {
    auto& split = i >= known.size() ? unknown : is_held_out[i] ? held_out : training;
    const auto pixels = at_depth(std::move(images[i].pixels), shape.side * shape.side, depth);
    split.pixels.insert(split.pixels.end(), pixels.begin(), pixels.end());
    split.classes.push_back(images[i].label);
  }
}

TrainedClassifier train_classifier(Trainer& trainer, const ImageSplits& images, const CnnTraining& settings) {
  const auto& shape = images.shape;
  const auto& training = images.training;
  const auto& held_out = images.held_out;
  const auto& schedule = settings.schedule;
  auto& device = trainer.device;
  Cnn cnn(device);
  const auto first_weights = cnn.pack(random_cnn(shape, schedule.seed));
  engine::Buffer<std::uint8_t> training_pixels("nn::training_images");
  engine::Buffer<std::uint8_t> held_out_pixels("nn::validation_images");
  training_pixels.upload(device, training.pixels);
  held_out_pixels.upload(device, held_out.pixels);
  const Index count = std::ssize(training.classes);

  // Collective.
  const auto hidden_of = [&](std::span<const float> weights, const engine::Buffer<std::uint8_t>& pixels) {
    const Index items = pixels.size() / shape.values_at(0);
    const auto own = trainer.share_of(items);
    std::vector<double> all(items * shape.hidden);
    const auto workspace = trainer.context.budget().take_up_to(engine::Pool::device, cnn.best_bytes());
    const auto own_pixels = pixels.span().subspan(own.first * shape.values_at(0), own.count * shape.values_at(0));
    std::ranges::copy(cnn.hidden(weights, own_pixels, workspace.bytes()), all.begin() + own.first * shape.hidden);
    trainer.team.sum(std::span(all));
    return std::vector<float>(all.begin(), all.end());
  };

  std::pair<Index, std::vector<Index>> order{-1, {}};  // of an epoch
  const auto descend = [&](Index epoch, LineRange positions, std::span<const float> weights,
                           std::span<float> gradient) {
    if (order.first != epoch) order = {epoch, shuffled(count, schedule.seed, epoch)};
    std::vector<Augmentation> changes;
    std::vector<float> dropout;
    std::vector<Target> targets;
    for (Index position = positions.first; position < positions.first + positions.count; ++position) {
      Random random(schedule.seed, Purpose::nn_item, epoch << 32 | position);
      const Index image = order.second[position % count];
      changes.push_back(random_change(image, shape.side, settings, random));
      for (Index unit = 0; unit < shape.hidden; ++unit) {
        dropout.push_back(random.uniform() < settings.dropout ? 0 : static_cast<float>(1 / (1 - settings.dropout)));
      }
      targets.push_back(
          {static_cast<int>(training.classes[image]), 1 / static_cast<float>(schedule.batch), label_smoothing});
    }
    return cnn.gradient(weights, training_pixels.span(), changes, dropout, targets, gradient);
  };
  const auto validate = [&](std::span<const float> weights) {
    std::vector<float> packed(first_weights.size());
    device.download(packed.data(), weights.data(), bytes_of<float>(std::ssize(packed)));
    const Classifier plain{cnn.unpack(packed)};
    const auto predictions = OpenSetHead(plain, 1, 0).predict(hidden_of(weights, held_out_pixels), device.threads());
    Validation mean;
    const double share = 1 / static_cast<double>(predictions.size());
    for (std::size_t i = 0; i < predictions.size(); ++i) {
      mean.loss += share * learn::loss_of(predictions[i].probabilities[held_out.classes[i]]);
      mean.accuracy += predictions[i].best == held_out.classes[i] ? share : 0;
    }
    // Ranks on different processors must still agree on the best epoch.
    trainer.team.broadcast(std::span(&mean, 1));
    return mean;
  };
  trainer.train({count, shape.classes, cnn.training_bytes(), descend, validate}, schedule, first_weights);

  engine::Buffer<float> best("nn::best_weights");
  best.upload(device, trainer.state.best_weights);
  Classifier classifier{cnn.unpack(trainer.state.best_weights), images.classes, settings.dropout,
                        hidden_of(best.span(), training_pixels)};
  to_unit_length(classifier.exemplars, shape.hidden);
  classifier.texture_limits = find_texture_limits(training.pixels, training.classes, shape);
  std::vector<float> of_unknown;
  if (!images.unknown.classes.empty()) {
    engine::Buffer<std::uint8_t> unknown_pixels("nn::unknown_images");
    unknown_pixels.upload(device, images.unknown.pixels);
    classifier.unknown_exemplars = of_unknown = hidden_of(best.span(), unknown_pixels);
    to_unit_length(classifier.unknown_exemplars, shape.hidden);
  }
  calibrate(classifier, training.classes, hidden_of(best.span(), held_out_pixels), held_out.classes, device.threads());
  classifier.thresholds = find_thresholds(classifier, settings.keep_known);
  const double rejected =
      of_unknown.empty() ? NAN : share_rejected(classifier, images.unknown, of_unknown, device.threads());
  return {std::move(classifier), rejected};
}

}  // namespace tessera::nn
