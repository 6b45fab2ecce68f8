#include "nn/picture_training.hpp"

#include <numbers>

#include "base/matrix.hpp"
#include "base/random.hpp"
#include "learn/softmax.hpp"
#include "nn/cnn.hpp"
#include "nn/open_set.hpp"

namespace tessera::nn {
namespace {

/// The thesis turns pictures and changes their contrast and sharpness. Shifts, zooms and mirroring come on top.
View random_view(Index picture, const PictureTraining& settings, Random& random) {
  const auto within = [&](double most) { return static_cast<float>(most * (2 * random.uniform() - 1)); };
  const float angle = within(settings.rotation_degrees * std::numbers::pi / 180);
  const float zoom = std::exp(within(0.15));
  const float stretch = std::exp(within(0.15));
  const float across = zoom * stretch * (random.uniform() < 0.5 && settings.mirrors ? -1.0F : 1.0F);
  const float down = zoom / stretch;
  const double shift = 0.08 * static_cast<double>(settings.shape.side);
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

}  // namespace

Classifier train_classifier(Trainer& trainer, std::vector<std::string> classes, const Pictures& training,
                            const Pictures& held_out, const PictureTraining& settings, const Session& session) {
  const auto& shape = settings.shape;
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
    const Index pictures = pixels.size() / shape.values_at(0);
    const auto own = trainer.share_of(pictures);
    std::vector<double> all(pictures * shape.hidden);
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
      views.push_back(random_view(picture, settings, random));
      for (Index unit = 0; unit < shape.hidden; ++unit) {
        dropout.push_back(random.uniform() < settings.dropout ? 0 : static_cast<float>(1 / (1 - settings.dropout)));
      }
      targets.push_back({static_cast<int>(training.classes[picture]), 1 / static_cast<float>(schedule.batch)});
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
  Classifier classifier{cnn.unpack(session.state.best_weights), std::move(classes), settings.dropout,
                        hidden_of(best.data(), training_pixels)};
  to_unit_length(classifier.exemplars, shape.hidden);
  for (const auto& verdict :
       Judge(classifier, default_passes, 0).judge(hidden_of(best.data(), held_out_pixels), device.threads())) {
    classifier.held_out.push_back(verdict.measures);
    classifier.held_out_classes.push_back(verdict.best);
  }
  classifier.thresholds = find_thresholds(classifier, settings.keep_known);
  return classifier;
}

}  // namespace tessera::nn
