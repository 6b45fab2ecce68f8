#pragma once

#include <functional>
#include <vector>

#include "base/lines.hpp"
#include "base/progress.hpp"
#include "engine/reducer.hpp"

namespace tessera::nn {

struct Schedule {
  Index epochs;
  Index batch;  ///< items of a step, over all ranks
  double learning_rate;
  double weight_decay;
  Index seed;
};

struct Validation {
  double loss = 0;
  double accuracy = 0;
};

struct Epoch {
  double training_loss;
  Validation validation;
};

/// A network and its data. What an item is depends on the seed, the epoch and its position, and never on the rank.
struct Course {
  Index items;  ///< of an epoch, which is rounded up to whole batches
  Index classes;
  Index bytes_per_item;  ///< on the device, during `learn`
  /// Writes the gradient of the items' mean loss times their share of the batch, and returns that loss.
  std::function<double(Index epoch, LineRange positions, const float* weights, float* gradient)> learn;
  /// Collective.
  std::function<Validation(const float* weights)> validate;
};

/// All that a run needs to go on exactly where it stopped.
struct TrainingState {
  Index steps = 0;
  double epoch_loss = 0;  ///< summed over the steps of the epoch under way
  std::vector<Epoch> history{};
  std::vector<float> weights{};
  std::vector<float> means{};
  std::vector<float> squares{};
  std::vector<float> best_weights{};

  /// The last that is as accurate on validation as any, within noise; from 0. An early peak at a high rate is luck.
  [[nodiscard]] Index best_epoch() const;
};

/// What a task lends to a training run.
struct Session {
  Timers& timers;
  Progress& progress;
  Index memory_bytes;
  TrainingState& state;  ///< fresh, or as it was last saved
  std::function<void()> save;
  double seconds_between_saves;
};

/// Data-parallel training: each rank takes a share of every batch, and all make the same step with the summed gradient.
class Trainer {
 public:
  explicit Trainer(Team& team, engine::Kernels kernels = engine::Kernels::tuned)
      : team(team), device(team.placement(), kernels), reducer(team, device) {}

  /// Collective. Leaves the outcome in `session.state`. Saves before it lets a stop through, and throws if it diverges.
  void train(const Course& course, const Schedule& schedule, const std::vector<float>& first_weights,
             const Session& session);

  /// The positions of this rank among `count`.
  [[nodiscard]] LineRange share_of(Index count) const;
  /// What a network's own buffers may take.
  [[nodiscard]] Index device_bytes(Index memory_bytes) const;

  Team& team;
  engine::Device device;
  engine::Reducer reducer;

 private:
  double find_gradient(const Course& course, Index epoch, LineRange batch, Timers& timers);
  void end_epoch(const Course& course, double loss, TrainingState& state);
  void save(const Session& session);

  engine::Buffer<float> weights_{"nn::weights"};
  engine::Buffer<float> means_{"nn::adam_means"};
  engine::Buffer<float> squares_{"nn::adam_squares"};
  engine::Buffer<float> gradient_{"nn::gradient"};
  engine::Buffer<double> summed_{"nn::summed_gradient"};
};

}  // namespace tessera::nn
