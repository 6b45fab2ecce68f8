#include "nn/trainer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "nn/kernels/adam.hpp"

namespace tessera::nn {
namespace {

/// A longer gradient is scaled down to this, so that one odd batch cannot undo an epoch.
constexpr double longest_gradient = 2;
/// An epoch whose loss is this many times that of guessing has diverged.
constexpr double max_loss_ratio = 3;

/// Accuracies this close say nothing on a validation split of a few subjects or a hundred images.
constexpr double validation_noise = 0.02;

/// Rises over the first twentieth of the steps, and falls to nothing along a cosine.
double rate_at(const Schedule& schedule, Index step, Index steps) {
  const double done = (static_cast<double>(step) + 0.5) / static_cast<double>(steps);
  return schedule.learning_rate * std::min(1.0, 20 * done) * (1 + std::cos(std::numbers::pi * done)) / 2;
}

[[noreturn]] void fail_as_diverged(Index epoch, double loss) {
  throw SystemError(fmt::format("training diverged in epoch {}: the loss is {:.3g}; give a smaller --learning-rate",
                                epoch + 1, loss));
}

}  // namespace

Index TrainingState::best_epoch() const {
  const double highest =
      std::ranges::max(history, {}, [](const Epoch& epoch) { return epoch.validation.accuracy; }).validation.accuracy;
  Index epoch = std::ssize(history) - 1;
  while (history[epoch].validation.accuracy < highest - validation_noise) --epoch;
  return epoch;
}

LineRange Trainer::share_of(Index count) const {
  const Index first = count * team.rank() / team.size();
  return {first, count * (team.rank() + 1) / team.size() - first};
}

Index Trainer::device_bytes(Index memory_bytes) const {
  return (engine::Device::is_gpu() ? device.spare_bytes() : memory_bytes) / 2;
}

double Trainer::find_gradient(const Course& course, Index epoch, LineRange batch, Timers& timers) {
  const auto own = share_of(batch.count);
  double loss = 0;
  {
    const Timers::Busy busy(timers, Activity::compute);
    if (own.count == 0) device.zero(gradient_.data(), bytes_of<float>(gradient_.size()));
    if (own.count > 0)
      loss = course.learn(epoch, {batch.first + own.first, own.count}, weights_.data(), gradient_.data());
  }
  if (reducer.name() == "none") return loss;
  convert(device, gradient_.data(), gradient_.size(), summed_.reserve(gradient_.size()));
  summed_.upload(device, reducer.sum(summed_, timers));
  convert(device, summed_.data(), gradient_.size(), gradient_.data());
  team.sum(std::span(&loss, 1));
  return loss;
}

void Trainer::end_epoch(const Course& course, double loss, TrainingState& state) {
  const Index epoch = std::ssize(state.history);
  if (loss > max_loss_ratio * std::log(course.classes)) fail_as_diverged(epoch, loss);
  const auto validation = course.validate(weights_.data());
  if (!std::isfinite(validation.loss)) fail_as_diverged(epoch, validation.loss);
  state.history.push_back({loss, validation});
  if (state.best_epoch() == epoch) state.best_weights = weights_.download(device);
}

void Trainer::save(const Session& session) {
  if (!team.is_first()) return;
  session.state.weights = weights_.download(device);
  session.state.means = means_.download(device);
  session.state.squares = squares_.download(device);
  session.save();
}

void Trainer::train(const Course& course, const Schedule& schedule, const std::vector<float>& first_weights,
                    const Session& session) {
  const Index needed_bytes = course.bytes_per_item * divide_up(schedule.batch, team.size());
  if (needed_bytes > device_bytes(session.memory_bytes)) {
    throw InputError(
        fmt::format("a batch needs {} MiB, over half of a rank's memory; give a smaller --batch or a larger --memory",
                    divide_up(needed_bytes, mebibyte)));
  }
  auto& state = session.state;
  if (state.steps == 0) {
    state.weights = state.best_weights = first_weights;
    state.means = state.squares = std::vector<float>(first_weights.size());
  }
  require(state.weights.size() == first_weights.size(), "a checkpoint is of another network");
  const Index count = std::ssize(state.weights);
  weights_.upload(device, state.weights);
  means_.upload(device, state.means);
  squares_.upload(device, state.squares);
  gradient_.reserve_zeroed(device, count);

  const Index steps_per_epoch = divide_up(course.items, schedule.batch);
  const Index steps = schedule.epochs * steps_per_epoch;
  session.progress.begin("training", steps - state.steps);
  for (Stopwatch unsaved; state.steps < steps; session.progress.advance()) {
    const Index epoch = state.steps / steps_per_epoch;
    try {
      team.poll_stop();
    } catch (const Error& error) {
      if (error.code() == ExitCode::stopped) save(session);
      throw;
    }
    if (unsaved.seconds() >= session.seconds_between_saves) {
      save(session);
      unsaved = {};
    }
    const LineRange batch{state.steps % steps_per_epoch * schedule.batch, schedule.batch};
    const double loss = find_gradient(course, epoch, batch, session.timers);
    const Timers::Busy busy(session.timers, Activity::compute);
    const double length = length_of(device, gradient_.data(), count);
    if (!std::isfinite(loss + length)) fail_as_diverged(epoch, loss + length);
    adam(device, {weights_.data(), means_.data(), squares_.data(), gradient_.data(), count, state.steps + 1,
                  static_cast<float>(rate_at(schedule, state.steps, steps)), static_cast<float>(schedule.weight_decay),
                  static_cast<float>(longest_gradient / std::max(length, longest_gradient))});
    state.epoch_loss += loss;
    if (++state.steps % steps_per_epoch > 0) continue;
    end_epoch(course, std::exchange(state.epoch_loss, 0) / static_cast<double>(steps_per_epoch), state);
  }
}

}  // namespace tessera::nn
