#include "python/native/session.hpp"

#include <omp.h>

#include <array>

#include "app/commands/single_task.hpp"
#include "engine/gpu_share.hpp"
#include "jobs/live_video.hpp"

namespace tessera::python {

void Monitor::show(const Progress::State* state) {
  const std::lock_guard lock(mutex_);
  progress_ = state == nullptr ? std::nullopt : std::optional(*state);
}

void Monitor::tell(std::string level, std::string text) {
  const std::lock_guard lock(mutex_);
  messages_.push_back({std::move(level), std::move(text)});
}

std::optional<Progress::State> Monitor::progress() const {
  const std::lock_guard lock(mutex_);
  return progress_;
}

std::vector<Monitor::Message> Monitor::take_messages() {
  const std::lock_guard lock(mutex_);
  return std::exchange(messages_, {});
}

Session::Session(std::shared_ptr<Monitor> monitor, std::optional<int> communicator)
    : monitor_(std::move(monitor)),
      team_(communicator ? Team::borrow(*communicator, monitor_->stop)
                         : Team(place_rank(0, {allowed_cores()}), monitor_->stop)),
      context_(team_, std::bind_front(&Monitor::show, monitor_)) {
  if (communicator) engine::share_out_gpus(team_);
}

std::pair<std::shared_ptr<ArraySet>, std::string> Session::run(const Job& job, const Invocation& invocation,
                                                               bool keeps_maps_on_gpu) {
  // OpenMP keeps this for each thread, so no other library sees it.
  omp_set_num_threads(team_.placement().threads);
  Task task{invocation.inputs, {}, invocation.parameters, {}};
  Outcome outcome;
  team_.together([&] {
    if (!invocation.output.empty()) {
      outcome = run_to_file(job, context_, invocation);
      return;
    }
    task.owner = unique_owner();
    team_.broadcast_resized(task.owner);
    task.arrays = std::make_shared<ArraySet>();
    task.keeps_maps_on_gpu = keeps_maps_on_gpu;
    if (team_.is_first()) job.check(task);
    team_.agree();
    outcome = job.run(context_, task).get();
  });
  context_.progress().clear();
  team_.broadcast_resized(outcome.summary);
  return {task.arrays, outcome.summary};
}

std::pair<std::string, std::string> Session::call(const Command& command, const Invocation& invocation,
                                                  const Path& program) {
  omp_set_num_threads(team_.placement().threads);
  const auto tell = [this](Host::Level level, const std::string& text) {
    monitor_->tell(std::array{"note", "warning", "error"}.at(static_cast<int>(level)), text);
  };
  const Host host{.tell = tell,
                  .tell_early = [&](const Findings& findings) { tell(Host::Level::note, findings.text); },
                  .show_progress = std::bind_front(&Monitor::show, monitor_),
                  .give_up = [this](const std::string& reason) { monitor_->tell("stuck", reason); },
                  .program = program};
  Findings findings;
  team_.together([&] {
    findings = command.call({invocation.inputs, invocation.output, team_, host}, invocation.parameters);
    if (!findings.for_each_task) return;
    auto& tasks = findings.fields["tasks"] = Json::array();
    findings.for_each_task([&](Json task) { tasks.push_back(std::move(task)); });
  });
  if (!findings.warning_lines.empty()) tell(Host::Level::warning, findings.warning_lines);
  if (!findings.failure_lines.empty()) tell(Host::Level::error, findings.failure_lines);
  auto fields = to_text(findings.fields);
  team_.broadcast_resized(fields);
  team_.broadcast_resized(findings.text);
  return {fields, findings.text};
}

void Session::continue_video(bool continues) { context_.kept<LiveVideo>().continues = continues; }

}  // namespace tessera::python
