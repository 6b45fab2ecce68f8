#include "jobs/neural/training_run.hpp"
#include "jobs/old_runner.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace tessera {
namespace {

class TrainingRunner : public Runner {
 public:
  TrainingRunner(Team& team, Job job, Train train)
      : team_(team), job_(std::move(job)), train_(std::move(train)), writer_(team, job_.name) {}

  std::shared_future<Outcome> run(const Task& task, Progress& progress) override {
    auto outcome = writer_.write(task, [&](engine::Result& file, Timers& timers) {
      timers.begin_stage("startup");
      if (!trainer_) trainer_.emplace(team_);
      const auto& reduce = task.parameters.get<std::string>("reduce");
      trainer_->reducer.choose(reduce == "nccl"  ? engine::Reduce::nccl
                               : reduce == "mpi" ? engine::Reduce::mpi
                                                 : engine::Reduce::automatic);
      timers.begin_stage("read");
      return train_(task, *trainer_, TrainingRun(job_, task, *trainer_, timers, progress), file);
    });
    // The checkpoint may go only once the model is safe.
    outcome.get();
    if (team_.is_first()) Checkpoint::discard(task);
    return outcome;
  }

 private:
  Team& team_;
  Job job_;
  Train train_;
  std::optional<nn::Trainer> trainer_;
  io::ResultWriter writer_;
};

}  // namespace

std::vector<Parameter> with_training_parameters(std::vector<Parameter> own, const TrainingDefaults& defaults) {
  using enum Parameter::Kind;
  own.insert(own.end(), {{.name = "epochs",
                          .kind = integer,
                          .default_value = defaults.epochs,
                          .help = "Passes over the training data; the best is kept",
                          .min = 1,
                          .max = 1e6},
                         {.name = "batch",
                          .kind = integer,
                          .default_value = defaults.batch,
                          .help = "Items of one step, over all ranks",
                          .min = 1,
                          .max = 65536},
                         {.name = "learning_rate",
                          .kind = real,
                          .default_value = defaults.learning_rate,
                          .help = "Adam's greatest rate, which falls to 0 along a cosine",
                          .min = 1e-12,
                          .max = 1e12},
                         {.name = "weight_decay",
                          .kind = real,
                          .default_value = defaults.weight_decay,
                          .help = "Each step shrinks the weights by this times the rate",
                          .min = 0,
                          .max = 100},
                         {.name = "checkpoint_seconds",
                          .kind = real,
                          .default_value = "30",
                          .help = "Time between checkpoints, from which the same command goes on after a kill",
                          .min = 0,
                          .changes_result = false},
                         {.name = "reduce",
                          .kind = word,
                          .default_value = "auto",
                          .help = "How ranks add up their gradients. auto: nccl if each has a GPU of its own, else mpi",
                          .words = {"auto", "nccl", "mpi"},
                          .changes_result = false}});
  return with_common_parameters(std::move(own));
}

nn::Schedule schedule_of(const Parameters& parameters) {
  return {parameters.get<Index>("epochs"), parameters.get<Index>("batch"), parameters.get<double>("learning_rate"),
          parameters.get<double>("weight_decay"), parameters.get<Index>("seed")};
}

std::string describe_training(const Json& summary) {
  const auto resumed = summary.at("resumed_steps").get<Index>();
  return fmt::format("{}Kept epoch {} of {}: validation loss {:.4f}, accuracy {:.1f}%\n",
                     resumed > 0 ? fmt::format("Went on from step {} of a checkpoint\n", resumed) : "",
                     summary.at("best_epoch").get<Index>() + 1, summary.at("epochs").get<Index>(),
                     summary.at("validation_loss").get<double>(),
                     100 * summary.at("validation_accuracy").get<double>());
}

TrainingRun::TrainingRun(const Job& job, const Task& task, nn::Trainer& trainer, Timers& timers, Progress& progress)
    : trainer_(trainer),
      checkpoint_(job, task, trainer.team, state_),
      resumed_steps_(state_.steps),
      session_{timers,
               progress,
               trainer.team.memory_budget_bytes(task.parameters),
               state_,
               [this] { checkpoint_.save(state_); },
               task.parameters.get<double>("checkpoint_seconds")} {}

void TrainingRun::record(engine::Result& file, Index classes, Json& summary) const {
  std::vector<double> training;
  std::vector<double> losses;
  std::vector<double> accuracies;
  for (const auto& [loss, validation] : state_.history) {
    training.push_back(loss);
    losses.push_back(validation.loss);
    accuracies.push_back(validation.accuracy);
  }
  const auto epoch = file.add_counting_dimension("epoch", std::ssize(training), "pass over the training data");
  file.add({"epochs/training_loss", {epoch}, "mean cross-entropy"}, training);
  file.add({"epochs/validation_loss", {epoch}, "mean cross-entropy after the epoch"}, losses);
  file.add({"epochs/validation_accuracy", {epoch}, "share that is right after the epoch"}, accuracies);
  const Index best = state_.best_epoch();
  if (std::ranges::min(losses) > 0.98 * std::log(classes)) {
    summary["warnings"].push_back(
        "the network does no better than guessing; give more --epochs, or another --learning-rate");
  }
  summary.update({{"epochs", epoch.size},
                  {"best_epoch", best},
                  {"resumed_steps", resumed_steps_},
                  {"training_loss", training[best]},
                  {"validation_loss", losses[best]},
                  {"validation_accuracy", accuracies[best]},
                  {"backend", engine::Device::backend()},
                  {"device", trainer_.device.name()},
                  {"shared_gpu", trainer_.reducer.shares_gpu()},
                  {"reduce", trainer_.reducer.name()}});
}

std::unique_ptr<Runner> training_runner(Team& team, Job job, Train train) {
  return std::make_unique<TrainingRunner>(team, std::move(job), std::move(train));
}

}  // namespace tessera
