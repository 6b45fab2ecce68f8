#include "jobs/checkpoint.hpp"

#include <fmt/core.h>

#include "base/paths.hpp"
#include "base/state_bytes.hpp"
#include "campaign/hash.hpp"

namespace tessera {
namespace {

Path checkpoint_of(const Task& task) {
  return folder_of(task.output) / ("." + task.output.filename().string() + ".checkpoint");
}

campaign::Hash fingerprint_of(const Job& job, const Task& task) {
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

/// The file holds the fingerprint, the state, and a hash of both.
std::string sealed(campaign::Hash fingerprint, std::string_view state) {
  StateWriter file;
  file.add(fingerprint);
  file.bytes += state;
  file.add(campaign::hash_of(file.bytes));
  return std::move(file.bytes);
}

std::string state_in(const Path& path, campaign::Hash fingerprint) {
  const auto bytes = is_file(path) ? first_bytes(path, stamp_of(path).bytes) : "";
  if (bytes.size() < 2 * sizeof fingerprint) return {};
  const auto state = bytes.substr(sizeof fingerprint, bytes.size() - 2 * sizeof fingerprint);
  return sealed(fingerprint, state) == bytes ? state : "";
}

}  // namespace

void CheckpointOptions::declare(Fields& fields) {
  fields.add("checkpoint_seconds", seconds,
             "Time between checkpoints, from which the same command goes on after a kill",
             {.min = 0, .changes_result = false});
}

Checkpoint::Checkpoint(const Job& job, Run& run, const CheckpointOptions& options)
    : team_(run.context.team()), task_(run.task), seconds_apart_(options.seconds) {
  if (team_.is_first() && !task_.output.empty()) {
    fingerprint_ = fingerprint_of(job, task_);
    saved_ = state_in(checkpoint_of(task_), fingerprint_);
  }
  team_.broadcast_resized(saved_);
}

void Checkpoint::poll(const std::function<std::string()>& state) {
  try {
    team_.poll_stop();
  } catch (const Error& error) {
    if (error.code() == ExitCode::stopped) save(state);
    throw;
  }
  if (since_saved_.seconds() >= seconds_apart_) save(state);
}

void Checkpoint::save(const std::function<std::string()>& state) {
  if (!team_.is_first() || task_.output.empty()) return;
  WholeFile file(checkpoint_of(task_), task_.owner);
  file.append(sealed(fingerprint_, state()));
  file.publish();
  since_saved_ = {};
}

Job resumable(Job job) {
  job.run = [train = job.run](engine::Context& context, const Task& task) {
    auto outcome = train(context, task);
    outcome.get();
    if (std::error_code ignored; context.team().is_first() && !task.output.empty())
      remove(checkpoint_of(task), ignored);
    return outcome;
  };
  return job;
}

}  // namespace tessera
