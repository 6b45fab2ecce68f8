#include "jobs/neural/checkpoint.hpp"

#include <fmt/core.h>

#include <algorithm>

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

}  // namespace

Checkpoint::Checkpoint(const Job& job, const Task& task, Team& team, nn::TrainingState& state) : task_(task) {
  std::string saved;
  if (team.is_first()) {
    fingerprint_ = fingerprint_of(job, task);
    saved = load();
  }
  team.broadcast_resized(saved);
  if (saved.empty()) return;
  std::string_view bytes = saved;
  CheckpointHead head{};
  take(bytes, &head);
  state.steps = head.steps;
  state.epoch_loss = head.epoch_loss;
  state.history.resize(head.epochs);
  take(bytes, state.history.data(), head.epochs);
  for (auto* array : {&state.weights, &state.means, &state.squares, &state.best_weights}) {
    array->resize(head.weights);
    take(bytes, array->data(), head.weights);
  }
}

std::string Checkpoint::load() const {
  const auto path = checkpoint_of(task_);
  if (!is_file(path)) return {};
  const auto file = File::open_input(path);
  std::string bytes(file.size(), '\0');
  file.read(0, std::as_writable_bytes(std::span(bytes)));
  if (!bytes.starts_with(bytes_in(&fingerprint_))) return {};
  const auto hash = campaign::hash_of(std::string_view(bytes).substr(0, bytes.size() - sizeof(campaign::Hash)));
  return bytes.ends_with(bytes_in(&hash)) ? bytes : std::string();
}

void Checkpoint::save(const nn::TrainingState& state) const {
  const CheckpointHead head{fingerprint_, state.steps, state.epoch_loss, std::ssize(state.history),
                            std::ssize(state.weights)};
  std::string bytes(bytes_in(&head));
  bytes += bytes_in(state.history.data(), state.history.size());
  for (const auto* array : {&state.weights, &state.means, &state.squares, &state.best_weights})
    bytes += bytes_in(array->data(), array->size());
  const auto hash = campaign::hash_of(bytes);
  WholeFile file(checkpoint_of(task_), task_.owner);
  file.append(bytes);
  file.append(bytes_in(&hash));
  file.publish();
}

void Checkpoint::discard(const Task& task) {
  std::error_code ignored;
  remove(checkpoint_of(task), ignored);
}

}  // namespace tessera
