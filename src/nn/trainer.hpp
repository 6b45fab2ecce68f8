#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/lines.hpp"
#include "engine/context.hpp"
#include "engine/reducer.hpp"

namespace tessera::nn {

struct Schedule {
  Index epochs;
  Index batch;  ///< items of a step, over all ranks
  double learning_rate;
  double weight_decay;
  Index seed = 0;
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
struct Objective {
  Index items;  ///< of an epoch, which is rounded up to whole batches
  Index classes;
  Index bytes_per_item;  ///< on the device, during `learn`
  /// Writes the gradient of the items' mean loss times their share of the batch, and returns that loss.
  std::function<double(Index epoch, LineRange positions, std::span<const float> weights, std::span<float> gradient)>
      learn;
  /// Collective.
  std::function<Validation(std::span<const float> weights)> validate;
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

  [[nodiscard]] std::string to_bytes() const;
  /// Nothing if they are no such state.
  static std::optional<TrainingState> from_bytes(std::string_view bytes);
};

/// Data-parallel training: each rank takes a share of every batch, and all make the same step with the summed gradient.
class Trainer {
 public:
  /// Collective. Called before each step. It may stop the training, and ask the first rank for its state.
  using Poll = std::function<void(const std::function<std::string()>& state)>;

  /// Goes on from the `saved` state, if that is one.
  Trainer(engine::Context& context, std::string_view saved, Poll poll);

  /// Collective. Leaves the outcome in `state`, and throws if it diverges.
  void train(const Objective& objective, const Schedule& schedule, const std::vector<float>& first_weights);

  /// The positions of this rank among `count`.
  [[nodiscard]] LineRange share_of(Index count) const;

  engine::Context& context;
  Team& team;
  engine::Device& device;
  TrainingState state;

 private:
  double find_gradient(const Objective& objective, Index epoch, LineRange batch);
  void end_epoch(const Objective& objective, double loss);
  std::string saved_state();

  Poll poll_;
  engine::Buffer<float> weights_{"nn::weights"};
  engine::Buffer<float> means_{"nn::adam_means"};
  engine::Buffer<float> squares_{"nn::adam_squares"};
  engine::Buffer<float> gradient_{"nn::gradient"};
  engine::Buffer<double> summed_{"nn::summed_gradient"};
};

}  // namespace tessera::nn
