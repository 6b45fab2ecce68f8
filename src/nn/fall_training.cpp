#include "nn/fall_training.hpp"

#include <numbers>

#include "base/random.hpp"
#include "nn/lstm.hpp"
#include "nn/softmax.hpp"

namespace tessera::nn {
namespace {

constexpr Index classes = std::ssize(label_names);

/// Recordings end to end, with the starts of their whole windows by class.
struct WindowPool {
  WindowPool(std::span<const Recording> recordings, Index length, Index stride) {
    for (const auto& recording : recordings) {
      for (const auto& window : slide_window(recording, length, stride)) {
        if (window.is_whole) starts[window.label].push_back(std::ssize(signal) / axes + window.start);
      }
      signal.insert(signal.end(), recording.signal.begin(), recording.signal.end());
    }
    for (const Label label : {background, alert, fall}) {
      if (!starts[label].empty()) present.push_back(label);
    }
  }

  /// Each class's weight over the mean of those that are present.
  [[nodiscard]] double weight_of(Label label, const FallTraining& settings) const {
    double total = 0;
    for (const Label other : present) total += settings.class_weights[other];
    return settings.class_weights[label] * static_cast<double>(present.size()) / total;
  }

  std::vector<float> signal;
  std::array<std::vector<Index>, classes> starts;
  std::vector<Label> present;
};

/// Appends a window that is turned about a random axis, by Rodrigues's formula, and made up to a tenth weaker or
/// stronger.
void append_varied(const float* window, Index length, double most_radians, Random& random, std::vector<float>& signal) {
  std::array<double, axes> axis = {random.normal(), random.normal(), random.normal()};
  const double norm = std::hypot(axis[0], axis[1], axis[2]);
  for (double& part : axis) part /= norm;
  const double angle = most_radians * random.uniform();
  const double gain = 0.9 + 0.2 * random.uniform();
  float turn[axes][axes];
  for (int row = 0; row < axes; ++row) {
    for (int column = 0; column < axes; ++column) {
      const double cross = row == column ? 0 : axis[axes - row - column] * ((row + 1) % axes == column ? -1 : 1);
      turn[row][column] = static_cast<float>(gain * ((row == column ? std::cos(angle) : std::sin(angle) * cross) +
                                                     (1 - std::cos(angle)) * axis[row] * axis[column]));
    }
  }
  for (const float* sample = window; sample < window + length * axes; sample += axes) {
    for (const auto& row : turn) signal.push_back(row[0] * sample[0] + row[1] * sample[1] + row[2] * sample[2]);
  }
}

}  // namespace

LstmModel train_lstm(Trainer& trainer, std::span<const Recording> training, std::span<const Recording> validation,
                     const FallTraining& settings, const Session& session) {
  const Index length = settings.shape.window;
  const auto& schedule = settings.schedule;
  const WindowPool pool(training, length, 1);
  const WindowPool held_out(validation, length, divide_up(length, 4));
  if (pool.starts[fall].empty() || pool.starts[background].empty()) {
    throw InputError(std::string("the training recordings hold no window of class ") +
                     label_names[pool.starts[fall].empty() ? fall : background]);
  }
  if (held_out.present.empty()) throw InputError("the validation recordings hold no whole window");

  auto& device = trainer.device;
  Lstm lstm(device);
  const auto first_weights = lstm.pack(random_lstm(settings.shape, schedule.seed));
  engine::Buffer<float> batch_signal("nn::batch_signal");
  engine::Buffer<float> held_out_signal("nn::validation_signal");
  held_out_signal.upload(device, held_out.signal);

  const auto learn = [&](Index epoch, LineRange positions, const float* weights, float* gradient) {
    std::vector<float> signal;
    std::vector<Index> starts;
    std::vector<Target> targets;
    signal.reserve(positions.count * length * axes);
    for (Index position = positions.first; position < positions.first + positions.count; ++position) {
      Random random(schedule.seed, Purpose::nn_item, epoch << 32 | position);
      const Label label = pool.present[position % pool.present.size()];
      const Index start = pool.starts[label][random.below(std::ssize(pool.starts[label]))];
      starts.push_back(std::ssize(signal) / axes);
      append_varied(&pool.signal[start * axes], length, settings.tilt_degrees * std::numbers::pi / 180, random, signal);
      targets.push_back(
          {label, static_cast<float>(pool.weight_of(label, settings) / static_cast<double>(schedule.batch))});
    }
    return lstm.gradient(weights, batch_signal.upload(device, signal), starts, targets, gradient);
  };
  const auto validate = [&](const float* weights) {
    std::array<double, 2> sums{};
    for (const Label label : held_out.present) {
      const auto& starts = held_out.starts[label];
      const auto own = trainer.share_of(std::ssize(starts));
      auto logits = lstm.logits(weights, held_out_signal.data(), std::span(starts).subspan(own.first, own.count),
                                trainer.device_bytes(session.memory_bytes));
      const double share = 1 / static_cast<double>(starts.size() * held_out.present.size());
      for (Index i = 0; i < own.count; ++i) {
        const auto window = std::span(logits).subspan(i * classes, classes);
        softmax(window);
        sums[0] += share * held_out.weight_of(label, settings) * loss_of(window[label]);
        sums[1] += best_of(window) == label ? share : 0;
      }
    }
    trainer.team.sum(std::span<double>(sums));
    return Validation{sums[0], sums[1]};
  };
  trainer.train({std::ssize(pool.signal) / axes / length, classes, lstm.training_bytes(), learn, validate}, schedule,
                first_weights, session);
  return lstm.unpack(session.state.best_weights);
}

}  // namespace tessera::nn
