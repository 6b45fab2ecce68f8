#include "jobs/neural/checkpoint.hpp"

#include <fmt/core.h>

#include "jobs/neural/checkpoint_format.hpp"

namespace tessera {
namespace {

Path checkpoint_of(const Task& task) {
  return folder_of(task.output) / ("." + task.output.filename().string() + ".checkpoint");
}

std::string bytes_at(const Path& path) {
  if (!is_file(path)) return {};
  const auto file = File::open_input(path);
  std::string bytes(file.size(), '\0');
  file.read(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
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

}  // namespace

Checkpoint::Checkpoint(const Job& job, const Task& task, Team& team, nn::TrainingState& state) : task_(task) {
  std::string saved;
  if (team.is_first()) {
    fingerprint_ = fingerprint_of(job, task);
    saved = bytes_at(checkpoint_of(task));
  }
  team.broadcast(std::span(&fingerprint_, 1));
  team.broadcast_resized(saved);
  if (auto found = decode_checkpoint(fingerprint_, saved)) state = std::move(*found);
}

void Checkpoint::save(const nn::TrainingState& state) const {
  WholeFile file(checkpoint_of(task_), task_.owner);
  file.append(encode_checkpoint(fingerprint_, state));
  file.publish();
}

void Checkpoint::discard(const Task& task) {
  std::error_code ignored;
  remove(checkpoint_of(task), ignored);
}

}  // namespace tessera
