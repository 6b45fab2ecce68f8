#include "jobs/neural/training_run.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "campaign/hash.hpp"

namespace tessera {
namespace {

/// A checkpoint is this, the history, four arrays of weights, and a hash of all those.
struct CheckpointHead {
  std::uint64_t fingerprint;
  Index steps;
  double epoch_loss;
  Index epochs;
  Index weights;
};

Path checkpoint_of(const Task& task) {
  return folder_of(task.output) / ("." + task.output.filename().string() + ".checkpoint");
}

template <class T>
std::string_view bytes_in(const T* values, std::size_t count = 1) {
  return {reinterpret_cast<const char*>(values), count * sizeof(T)};
}

template <class T>
void take(std::string_view& bytes, T* values, std::size_t count = 1) {
  require(bytes.size() >= count * sizeof(T), "a checkpoint is shorter than its head says");
  std::copy_n(bytes.begin(), count * sizeof(T), reinterpret_cast<char*>(values));
  bytes.remove_prefix(count * sizeof(T));
}

std::uint64_t fingerprint_of(const Job& job, const Task& task) {
  auto text = job.name;
  for (const auto& parameter : job.parameters) {
    if (parameter.changes_result) text += '\0' + parameter.name + '=' + to_text(task.parameters.value(parameter.name));
  }
  for (const auto& file : job.files_read(task)) {
    const auto stamp = stamp_of(file);
    text += '\0' + fmt::format("{} {} {}", file.lexically_relative(task.inputs.front()).string(), stamp.bytes,
                               stamp.changed_ns);
  }
  return campaign::hash_of(text);
}

class TrainingRunner : public Runner {
 public:
  TrainingRunner(Team& team, Job job, Train train)
      : team_(team), job_(std::move(job)), train_(std::move(train)), writer_(team, job_.name) {}

  std::shared_future<Outcome> run(const Task& task, Progress& progress) override {
    auto outcome = writer_.write(task, [&](io::ResultFile& file, Timers& timers) {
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
    if (std::error_code ignored; team_.is_first()) remove(checkpoint_of(task), ignored);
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
                          .fallback = defaults.epochs,
                          .help = "Passes over the training data; the best is kept",
                          .least = 1,
                          .most = 1e6},
                         {.name = "batch",
                          .kind = integer,
                          .fallback = defaults.batch,
                          .help = "Items of one step, over all ranks",
                          .least = 1,
                          .most = 65536},
                         {.name = "learning_rate",
                          .kind = real,
                          .fallback = defaults.learning_rate,
                          .help = "Adam's greatest rate, which falls to 0 along a cosine",
                          .least = 1e-12,
                          .most = 1e12},
                         {.name = "weight_decay",
                          .kind = real,
                          .fallback = defaults.weight_decay,
                          .help = "Each step shrinks the weights by this times the rate",
                          .least = 0,
                          .most = 100},
                         {.name = "checkpoint_seconds",
                          .kind = real,
                          .fallback = "30",
                          .help = "Time between checkpoints, from which the same command goes on after a kill",
                          .least = 0,
                          .changes_result = false},
                         {.name = "reduce",
                          .kind = word,
                          .fallback = "auto",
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
    : task_(task), trainer_(trainer), session_{timers,
                                               progress,
                                               trainer.team.memory_budget_bytes(task.parameters),
                                               state_,
                                               [this] { save(); },
                                               task.parameters.get<double>("checkpoint_seconds")} {
  std::string saved;
  if (trainer.team.is_first()) {
    fingerprint_ = fingerprint_of(job, task);
    saved = load();
  }
  trainer.team.broadcast_resized(saved);
  if (saved.empty()) return;
  std::string_view bytes = saved;
  CheckpointHead head{};
  take(bytes, &head);
  state_.steps = resumed_steps_ = head.steps;
  state_.epoch_loss = head.epoch_loss;
  state_.history.resize(head.epochs);
  take(bytes, state_.history.data(), head.epochs);
  for (auto* array : {&state_.weights, &state_.means, &state_.squares, &state_.best_weights}) {
    array->resize(head.weights);
    take(bytes, array->data(), head.weights);
  }
}

std::string TrainingRun::load() const {
  const auto path = checkpoint_of(task_);
  if (!is_file(path)) return {};
  const auto file = File::open_input(path);
  std::string bytes(file.size(), '\0');
  file.read(0, std::as_writable_bytes(std::span(bytes)));
  if (!bytes.starts_with(bytes_in(&fingerprint_))) return {};
  const auto hash = campaign::hash_of(std::string_view(bytes).substr(0, bytes.size() - sizeof(campaign::Hash)));
  return bytes.ends_with(bytes_in(&hash)) ? bytes : std::string();
}

void TrainingRun::save() const {
  const CheckpointHead head{fingerprint_, state_.steps, state_.epoch_loss, std::ssize(state_.history),
                            std::ssize(state_.weights)};
  std::string bytes(bytes_in(&head));
  bytes += bytes_in(state_.history.data(), state_.history.size());
  for (const auto* array : {&state_.weights, &state_.means, &state_.squares, &state_.best_weights})
    bytes += bytes_in(array->data(), array->size());
  const auto hash = campaign::hash_of(bytes);
  WholeFile file(checkpoint_of(task_), task_.owner);
  file.append(bytes);
  file.append(bytes_in(&hash));
  file.publish();
}

void TrainingRun::record(io::ResultFile& file, Index classes, Json& summary) const {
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
