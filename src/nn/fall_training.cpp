#include "nn/fall_training.hpp"

#include <map>
#include <numbers>

#include "base/random.hpp"
#include "learn/softmax.hpp"
#include "nn/lstm.hpp"

namespace tessera::nn {
namespace {

/// Recordings one after another with a gap between them, and the starts of their whole windows by class.
struct WindowPool {
  WindowPool(std::span<const Recording> recordings, Index length, Index stride) {
    for (const auto& recording : recordings) {
      for (const auto& window : slide_window(recording, length, stride)) {
        if (window.is_whole) starts[window.label].push_back(std::ssize(signal) / axes + window.start);
      }
      signal.insert(signal.end(), recording.signal.begin(), recording.signal.end());
      for (Index sample = 0; sample < recording.samples(); ++sample)
        labels.push_back(recording.labels[sample * recording.labels_per_sample]);
      signal.insert(signal.end(), axes, NAN);
      labels.push_back(background);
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

  [[nodiscard]] bool is_usable(Index sample) const {
    return sample >= 0 && std::isfinite(signal[sample * axes] + signal[sample * axes + 1] + signal[sample * axes + 2]);
  }

  std::vector<float> signal;
  std::vector<Label> labels;
  std::array<std::vector<Index>, label_count> starts;
  std::vector<Label> present;
};

using Turn = std::array<std::array<float, axes>, axes>;

/// About a random axis, by Rodrigues's formula, and up to a tenth weaker or stronger.
Turn random_turn(const FallTraining& settings, Random& random) {
  std::array<double, axes> axis = {random.normal(), random.normal(), random.normal()};
  const double norm = std::hypot(axis[0], axis[1], axis[2]);
  for (double& part : axis) part /= norm;
  const double angle = settings.tilt_degrees * std::numbers::pi / 180 * random.uniform();
  const double gain = 0.9 + 0.2 * random.uniform();
  const Index mirrored = random.uniform() < 0.5 ? settings.mirror_axis : axes;
  Turn turn{};
  for (int row = 0; row < axes; ++row) {
    for (int column = 0; column < axes; ++column) {
      const double cross = row == column ? 0 : axis[axes - row - column] * ((row + 1) % axes == column ? -1 : 1);
      const double turned = (row == column ? std::cos(angle) : std::sin(angle) * cross) +
                            (1 - std::cos(angle)) * axis[row] * axis[column];
      turn[row][column] = static_cast<float>((column == mirrored ? -gain : gain) * turned);
    }
  }
  return turn;
}

/// Appends the window at `start`, turned, and played at another speed about its middle. Returns its class then.
Label append_varied(const WindowPool& pool, Index start, const FallTraining& settings, Random& random,
                    std::vector<float>& signal) {
  const Index length = settings.shape.window;
  const auto turn = random_turn(settings, random);
  const double speed = std::pow(1 + settings.stretch, 2 * random.uniform() - 1);
  // It reaches beyond its own ends only where its neighbours are whole.
  Index first = start;
  Index last = start + length - 1;
  while (first > start - length / 2 && pool.is_usable(first - 1)) --first;
  while (last < start + length + length / 2 && pool.is_usable(last + 1)) ++last;
  const double middle = static_cast<double>(2 * start + length - 1) / 2;
  LabelCounts counts{};
  for (Index step = start; step < start + length; ++step) {
    const double time = std::clamp(middle + speed * (static_cast<double>(step) - middle), static_cast<double>(first),
                                   static_cast<double>(last));
    const auto before = static_cast<Index>(time);
    const auto along = static_cast<float>(time - static_cast<double>(before));
    const float* const from = &pool.signal[before * axes];
    const float* const to = &pool.signal[std::min(before + 1, last) * axes];
    for (const auto& row : turn) {
      float sum = 0;
      for (int axis = 0; axis < axes; ++axis) sum += row[axis] * (from[axis] + along * (to[axis] - from[axis]));
      signal.push_back(sum);
    }
    ++counts[pool.labels[std::llround(time)]];
  }
  return label_of_window(counts);
}

/// Every sixth of those who fell and of those who did not, so that both splits have falls.
Subjects default_validation(const std::map<std::string, bool>& fell) {
  constexpr std::size_t every = 6;
  Subjects chosen;
  for (const bool kind : {true, false}) {
    std::vector<std::string> alike;
    for (const auto& [subject, has_falls] : fell) {
      if (has_falls == kind) alike.push_back(subject);
    }
    if (alike.size() < (kind || !chosen.empty() ? 2 : 1)) continue;
    for (auto i = std::min(alike.size(), every) / 2; i < alike.size(); i += every) chosen.insert(alike[i]);
  }
  return chosen;
}

}  // namespace

SubjectSplits::SubjectSplits(std::vector<Recording> recordings, const std::vector<std::string>& subjects,
                             const Subjects& test_subjects, Subjects named)
    : validation_subjects(std::move(named)) {
  std::map<std::string, bool> fell;
  for (std::size_t i = 0; i < recordings.size(); ++i) {
    if (!test_subjects.contains(subjects[i])) fell[subjects[i]] |= std::ranges::count(recordings[i].labels, fall) > 0;
  }
  if (validation_subjects.empty()) validation_subjects = default_validation(fell);
  for (std::size_t i = 0; i < recordings.size(); ++i) {
    auto& split = test_subjects.contains(subjects[i])         ? test
                  : validation_subjects.contains(subjects[i]) ? validation
                                                              : training;
    split.push_back(std::move(recordings[i]));
  }
}

LstmModel train_lstm(Trainer& trainer, const SubjectSplits& splits, const FallTraining& settings) {
  if (splits.training.empty() || splits.validation.empty())
    throw InputError(
        "training and validation need a subject each, besides those for testing; give each subject a folder");
  const Index length = settings.shape.window;
  const auto& schedule = settings.schedule;
  const WindowPool pool(splits.training, length, 1);
  const WindowPool held_out(splits.validation, length, divide_up(length, 4));
  if (pool.starts[fall].empty() || pool.starts[background].empty()) {
    throw InputError(std::string("the training recordings hold no window of class ") +
                     label_names[pool.starts[fall].empty() ? fall : background]);
  }
  if (held_out.present.empty()) throw InputError("the validation recordings hold no whole window");

  auto& device = trainer.device;
  Lstm lstm(device);
  const auto first_weights = lstm.pack(random_lstm(settings.shape, schedule.seed, settings.frame));
  engine::Buffer<float> batch_signal("nn::batch_signal");
  engine::Buffer<float> held_out_signal("nn::validation_signal");
  held_out_signal.upload(device, held_out.signal);

  const auto descend = [&](Index epoch, LineRange positions, std::span<const float> weights,
                           std::span<float> gradient) {
    std::vector<float> signal;
    std::vector<Index> starts;
    std::vector<Target> targets;
    signal.reserve(positions.count * length * axes);
    for (Index position = positions.first; position < positions.first + positions.count; ++position) {
      Random random(schedule.seed, Purpose::nn_item, epoch << 32 | position);
      const Label drawn = pool.present[position % pool.present.size()];
      const Index start = pool.starts[drawn][random.below(std::ssize(pool.starts[drawn]))];
      starts.push_back(std::ssize(signal) / axes);
      const Label label = append_varied(pool, start, settings, random, signal);
      targets.push_back(
          {label, static_cast<float>(pool.weight_of(label, settings) / static_cast<double>(schedule.batch))});
    }
    return lstm.gradient(weights, uploaded(device, batch_signal, signal), starts, targets, gradient);
  };
  const auto validate = [&](std::span<const float> weights) {
    const auto workspace = trainer.context.budget().take_up_to(engine::Pool::device, lstm.best_bytes());
    std::array<double, 2> sums{};
    for (const Label label : held_out.present) {
      const auto& starts = held_out.starts[label];
      const auto own = trainer.share_of(std::ssize(starts));
      auto logits = lstm.logits(weights, held_out_signal.span(), std::span(starts).subspan(own.first, own.count),
                                workspace.bytes());
      const double share = 1 / static_cast<double>(starts.size() * held_out.present.size());
      for (Index i = 0; i < own.count; ++i) {
        const auto window = std::span(logits).subspan(i * label_count, label_count);
        learn::softmax(window);
        sums[0] += share * held_out.weight_of(label, settings) * learn::loss_of(window[label]);
        sums[1] += learn::best_of(window) == label ? share : 0;
      }
    }
    trainer.team.sum(std::span<double>(sums));
    return Validation{sums[0], sums[1]};
  };
  trainer.train({std::ssize(pool.signal) / axes / length, label_count, lstm.training_bytes(), descend, validate},
                schedule, first_weights);
  return lstm.unpack(trainer.state.best_weights);
}

}  // namespace tessera::nn
