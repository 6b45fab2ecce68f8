#include "nn/trainer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/state_bytes.hpp"
#include "nn/kernels/adam.hpp"

namespace tessera::nn {
namespace {

/// A longer gradient is scaled down to this, so that one odd batch cannot undo an epoch.
constexpr double max_gradient_length = 2;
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

std::string TrainingState::to_bytes() const {
  StateWriter writer;
  writer.add(steps);
  writer.add(epoch_loss);
  writer.add(history.size());
  writer.add(weights.size());
  writer.add_values(history);
  for (const auto* array : {&weights, &means, &squares, &best_weights}) writer.add_values(*array);
  return std::move(writer.bytes);
}

std::optional<TrainingState> TrainingState::from_bytes(std::string_view bytes) {
  StateReader reader(bytes);
  TrainingState state{reader.take<Index>(), reader.take<double>()};
  const auto epochs = reader.take<Index>();
  const auto count = reader.take<Index>();
  state.history = reader.take_values<Epoch>(epochs);
  for (auto* array : {&state.weights, &state.means, &state.squares, &state.best_weights})
    *array = reader.take_values<float>(count);
  return reader.is_at_end() && state.steps >= epochs ? std::optional(std::move(state)) : std::nullopt;
}

Trainer::Trainer(engine::Context& context, std::string_view saved, Poll poll)
    : context(context),
      team(context.team()),
      device(context.device()),
      state(TrainingState::from_bytes(saved).value_or(TrainingState())),
      poll_(std::move(poll)) {}

LineRange Trainer::share_of(Index count) const {
  const Index first = count * team.rank() / team.size();
  return {first, count * (team.rank() + 1) / team.size() - first};
}

double Trainer::find_gradient(const Objective& objective, Index epoch, LineRange batch) {
  auto& timers = context.timers();
  auto& reducer = context.reducer();
  const auto own = share_of(batch.count);
  double loss = 0;
  {
    const Timers::Busy busy(timers, Activity::compute);
    if (own.count == 0) device.zero(gradient_.data(), bytes_of<float>(gradient_.size()));
    if (own.count > 0)
      loss = objective.learn(epoch, {batch.first + own.first, own.count}, weights_.span(), gradient_.span());
  }
  if (reducer.name() == "none") return loss;
  summed_.reserve(gradient_.size());
  convert(device, gradient_.span(), summed_.span());
  summed_.upload(device, reducer.sum(summed_, timers));
  convert(device, summed_.span(), gradient_.span());
  team.sum(std::span(&loss, 1));
  return loss;
}

void Trainer::end_epoch(const Objective& objective, double loss) {
  const Index epoch = std::ssize(state.history);
  if (loss > max_loss_ratio * std::log(objective.classes)) fail_as_diverged(epoch, loss);
  const auto validation = objective.validate(weights_.span());
  if (!std::isfinite(validation.loss)) fail_as_diverged(epoch, validation.loss);
  state.history.push_back({loss, validation});
  if (state.best_epoch() == epoch) state.best_weights = weights_.download(device);
}

std::string Trainer::saved_state() {
  state.weights = weights_.download(device);
  state.means = means_.download(device);
  state.squares = squares_.download(device);
  return state.to_bytes();
}

void Trainer::train(const Objective& objective, const Schedule& schedule, const std::vector<float>& first_weights) {
  const auto batch_memory =
      context.budget().take(engine::Pool::device, objective.bytes_per_item * divide_up(schedule.batch, team.size()),
                            fmt::format("a --batch of {}", schedule.batch));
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

  const Index steps_per_epoch = divide_up(objective.items, schedule.batch);
  const Index steps = schedule.epochs * steps_per_epoch;
  context.progress().begin("training", steps - state.steps);
  for (; state.steps < steps; context.progress().advance()) {
    const Index epoch = state.steps / steps_per_epoch;
    poll_([&] { return saved_state(); });
    const LineRange batch{state.steps % steps_per_epoch * schedule.batch, schedule.batch};
    const double loss = find_gradient(objective, epoch, batch);
    const Timers::Busy busy(context.timers(), Activity::compute);
    const double length = length_of(device, gradient_.span());
    if (!std::isfinite(loss + length)) fail_as_diverged(epoch, loss + length);
    adam(device, {weights_.span(), means_.span(), squares_.span(), gradient_.span(), state.steps + 1,
                  static_cast<float>(rate_at(schedule, state.steps, steps)), static_cast<float>(schedule.weight_decay),
                  static_cast<float>(max_gradient_length / std::max(length, max_gradient_length))});
    state.epoch_loss += loss;
    if (++state.steps % steps_per_epoch > 0) continue;
    end_epoch(objective, std::exchange(state.epoch_loss, 0) / static_cast<double>(steps_per_epoch));
  }
}

}  // namespace tessera::nn
