#include "jobs/neural/training.hpp"

#include <fmt/core.h>

#include <cmath>

namespace tessera {

void TrainingOptions::declare(Fields& fields, nn::Schedule& schedule) {
  fields.add("epochs", schedule.epochs, "Passes over the training data; the best is kept", {.min = 1, .max = 1e6});
  fields.add("batch", schedule.batch, "Items of one step, over all ranks", {.min = 1, .max = 65536});
  fields.add("learning_rate", schedule.learning_rate, "Adam's greatest rate, which falls to 0 along a cosine",
             {.min = 1e-12, .max = 1e12});
  fields.add("weight_decay", schedule.weight_decay, "Each step shrinks the weights by this times the rate",
             {.min = 0, .max = 100});
  checkpoint.declare(fields);
  fields.choice("reduce", reduce, "How ranks add up their gradients. auto: nccl if each has a GPU of its own, else mpi",
                {.words = {"auto", "nccl", "mpi"}, .changes_result = false});
}

Schema training_schema() {
  const auto curve = [](const char* name, const char* long_name, const char* title) {
    return Dataset{name, {"epoch"}, long_name, "1", Role::curve, SampleType::float64, title};
  };
  return {dimension("epoch", "pass over the training data"),
          curve("epochs/training_loss", "mean cross-entropy", "Loss"),
          curve("epochs/validation_loss", "mean cross-entropy after the epoch", "Loss"),
          curve("epochs/validation_accuracy", "share that is right after the epoch", "Accuracy on validation")};
}

NetworkTraining::NetworkTraining(const Job& job, Run& run, const TrainingOptions& options)
    : checkpoint(job, run, options.checkpoint),
      trainer(run.context, checkpoint.saved(), [this](const auto& state) { checkpoint.poll(state); }),
      result_(run.result),
      resumed_steps_(trainer.state.steps) {
  run.context.reducer().choose(options.reduce);
}

void NetworkTraining::record(Index classes, Json& summary) const {
  std::vector<double> training;
  std::vector<double> losses;
  std::vector<double> accuracies;
  for (const auto& [loss, validation] : trainer.state.history) {
    training.push_back(loss);
    losses.push_back(validation.loss);
    accuracies.push_back(validation.accuracy);
  }
  result_.add_counting_dimension("epoch", std::ssize(training));
  result_.add("epochs/training_loss", training);
  result_.add("epochs/validation_loss", losses);
  result_.add("epochs/validation_accuracy", accuracies);
  const Index best = trainer.state.best_epoch();
  if (std::ranges::min(losses) > 0.98 * std::log(classes)) {
    summary["warnings"].push_back(
        "the network does no better than guessing; give more --epochs, or another --learning-rate");
  }
  const auto& reducer = trainer.context.reducer();
  summary.update({{"epochs", training.size()},
                  {"best_epoch", best},
                  {"resumed_steps", resumed_steps_},
                  {"training_loss", training[best]},
                  {"validation_loss", losses[best]},
                  {"validation_accuracy", accuracies[best]},
                  {"shared_gpu", reducer.shares_gpu()},
                  {"reduce", reducer.name()}});
}

std::string describe_training(const Json& summary) {
  const auto resumed = summary.at("resumed_steps").get<Index>();
  return fmt::format("{}Kept epoch {} of {}: validation loss {:.4f}, accuracy {:.1f}%\n",
                     resumed > 0 ? fmt::format("Went on from step {} of a checkpoint\n", resumed) : "",
                     summary.at("best_epoch").get<Index>() + 1, summary.at("epochs").get<Index>(),
                     summary.at("validation_loss").get<double>(),
                     100 * summary.at("validation_accuracy").get<double>());
}

void warn_of_calibration(Index held_out_images, double keep, Json& summary) {
  const auto count = static_cast<double>(held_out_images);
  if (count / (count + 1) >= keep - 1e-9) return;
  summary["warnings"].push_back(
      fmt::format("with only {} held-out images, the thresholds keep about {:.0f}% of the known images, not {:g}%; "
                  "train on more images, or with a larger --validation",
                  count, 100 * count / (count + 1), 100 * keep));
}

}  // namespace tessera
