#include "nn/picture_training.hpp"

#include <cmath>
#include <numbers>

#include "base/matrix.hpp"
#include "base/random.hpp"
#include "learn/softmax.hpp"
#include "nn/calibration.hpp"
#include "nn/cnn.hpp"
#include "nn/open_set.hpp"
#include "nn/texture.hpp"

namespace tessera::nn {
namespace {

/// Without it the probabilities saturate, and say little of whether an image is known.
constexpr float label_smoothing = 0.1F;

/// The thesis turns pictures and changes their contrast and sharpness. Shifts, zooms and mirroring come on top.
View random_view(Index picture, Index side, const PictureTraining& settings, Random& random) {
  const auto within = [&](double most) { return static_cast<float>(most * (2 * random.uniform() - 1)); };
  const float angle = within(settings.rotation_degrees * std::numbers::pi / 180);
  const float zoom = std::exp(within(0.15));
  const float stretch = std::exp(within(0.15));
  const float across = zoom * stretch * (random.uniform() < 0.5 && settings.mirrors ? -1.0F : 1.0F);
  const float down = zoom / stretch;
  const double shift = 0.08 * static_cast<double>(side);
  return {.picture = picture,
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

/// `hidden` is (picture, unit) of the pictures that gave the classifier's unknown exemplars.
double share_rejected(Classifier classifier, const Pictures& unknown, std::span<const float> hidden, int threads) {
  constexpr Index folds = 5;
  const auto& shape = classifier.network.shape;
  const Index count = std::ssize(unknown.classes);
  const auto all = classifier.unknown_exemplars;
  double rejected = 0;
  for (Index fold = 0; fold < folds; ++fold) {
    Index picture = count * fold / folds;
    const Index first = picture * shape.hidden;
    const Index end = count * (fold + 1) / folds * shape.hidden;
    auto& others = classifier.unknown_exemplars = all;
    others.erase(others.begin() + first, others.begin() + end);
    for (auto& verdict : Judge(classifier, 1, 0).judge(hidden.subspan(first, end - first), threads)) {
      const auto pixels = std::span(unknown.pixels).subspan(picture++ * shape.values_at(0), shape.values_at(0));
      verdict.is_featureless = is_featureless(classifier, verdict.best, texture_of(pixels, shape));
      rejected += verdict.is_known(Score::distance, classifier.thresholds) ? 0 : 1;
    }
  }
  return rejected / static_cast<double>(count);
}

}  // namespace

TrainedClassifier train_classifier(Trainer& trainer, const PictureSet& pictures, const PictureTraining& settings,
                                   const Session& session) {
  const auto& shape = pictures.shape;
  const auto& training = pictures.training;
  const auto& held_out = pictures.held_out;
  const auto& schedule = settings.schedule;
  auto& device = trainer.device;
  Cnn cnn(device);
  const auto first_weights = cnn.pack(random_cnn(shape, schedule.seed));
  engine::Buffer<std::uint8_t> training_pixels("nn::training_pictures");
  engine::Buffer<std::uint8_t> held_out_pixels("nn::validation_pictures");
  training_pixels.upload(device, training.pixels);
  held_out_pixels.upload(device, held_out.pixels);
  const Index count = std::ssize(training.classes);

  // Collective.
  const auto hidden_of = [&](const float* weights, const engine::Buffer<std::uint8_t>& pixels) {
    const Index items = pixels.size() / shape.values_at(0);
    const auto own = trainer.share_of(items);
    std::vector<double> all(items * shape.hidden);
    std::ranges::copy(cnn.hidden(weights, pixels.data() + own.first * shape.values_at(0), own.count,
                                 trainer.device_bytes(session.memory_bytes)),
                      all.begin() + own.first * shape.hidden);
    trainer.team.sum(std::span(all));
    return std::vector<float>(all.begin(), all.end());
  };

  std::pair<Index, std::vector<Index>> order{-1, {}};  // of an epoch
  const auto descend = [&](Index epoch, LineRange positions, const float* weights, float* gradient) {
    if (order.first != epoch) order = {epoch, shuffled(count, schedule.seed, epoch)};
    std::vector<View> views;
    std::vector<float> dropout;
    std::vector<Target> targets;
    for (Index position = positions.first; position < positions.first + positions.count; ++position) {
      Random random(schedule.seed, Purpose::nn_item, epoch << 32 | position);
      const Index picture = order.second[position % count];
      views.push_back(random_view(picture, shape.side, settings, random));
      for (Index unit = 0; unit < shape.hidden; ++unit) {
        dropout.push_back(random.uniform() < settings.dropout ? 0 : static_cast<float>(1 / (1 - settings.dropout)));
      }
      targets.push_back(
          {static_cast<int>(training.classes[picture]), 1 / static_cast<float>(schedule.batch), label_smoothing});
    }
    return cnn.gradient(weights, training_pixels.data(), views, dropout, targets, gradient);
  };
  const auto validate = [&](const float* weights) {
    std::vector<float> packed(first_weights.size());
    device.download(packed.data(), weights, bytes_of<float>(std::ssize(packed)));
    const Classifier plain{cnn.unpack(packed)};
    const auto verdicts = Judge(plain, 1, 0).judge(hidden_of(weights, held_out_pixels), device.threads());
    Validation mean;
    const double share = 1 / static_cast<double>(verdicts.size());
    for (std::size_t i = 0; i < verdicts.size(); ++i) {
      mean.loss += share * learn::loss_of(verdicts[i].probabilities[held_out.classes[i]]);
      mean.accuracy += verdicts[i].best == held_out.classes[i] ? share : 0;
    }
    // Ranks on different processors must still agree on the best epoch.
    trainer.team.broadcast(std::span(&mean, 1));
    return mean;
  };
  trainer.train({count, shape.classes, cnn.training_bytes(), descend, validate}, schedule, first_weights, session);

  engine::Buffer<float> best("nn::best_weights");
  best.upload(device, session.state.best_weights);
  Classifier classifier{cnn.unpack(session.state.best_weights), pictures.classes, settings.dropout,
                        hidden_of(best.data(), training_pixels)};
  to_unit_length(classifier.exemplars, shape.hidden);
  classifier.texture_limits = find_texture_limits(training.pixels, training.classes, shape);
  std::vector<float> of_unknown;
  if (!pictures.unknown.classes.empty()) {
    engine::Buffer<std::uint8_t> unknown_pixels("nn::unknown_pictures");
    unknown_pixels.upload(device, pictures.unknown.pixels);
    classifier.unknown_exemplars = of_unknown = hidden_of(best.data(), unknown_pixels);
    to_unit_length(classifier.unknown_exemplars, shape.hidden);
  }
  calibrate(classifier, training.classes, hidden_of(best.data(), held_out_pixels), held_out.classes, device.threads());
  classifier.thresholds = find_thresholds(classifier, settings.keep_known);
  const double rejected =
      of_unknown.empty() ? NAN : share_rejected(classifier, pictures.unknown, of_unknown, device.threads());
  return {std::move(classifier), rejected};
}

}  // namespace tessera::nn
