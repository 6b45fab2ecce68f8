#include <nlohmann/json.hpp>

#include "io/networks/model_file.hpp"
#include "jobs/named_files.hpp"
#include "jobs/neural/fall_summary.hpp"
#include "jobs/neural/fall_tables.hpp"
#include "jobs/neural/recordings.hpp"
#include "jobs/old_runner.hpp"
#include "jobs/summary_fields.hpp"
#include "nn/fall_detector.hpp"
#include "team/stop_poll.hpp"
#include "team/team.hpp"

namespace tessera {
namespace {

std::vector<Parameter> falls_parameters() {
  using enum Parameter::Kind;
  return with_common_parameters(with_recording_parameters(with_event_parameters(
      {{.name = "model", .kind = text, .help = "What falls-train wrote", .takes_file = true},
       {.name = "labels",
        .kind = text,
        .help = "A folder with a label file for each recording, or with the recordings if they have a label column",
        .takes_file = true}})));
}

std::vector<io::RecordingSource> sources_of(const Task& task) {
  auto sources = io::find_recordings(task.inputs);
  if (const auto labels = task.parameters.find<std::string>("labels")) io::find_labels(sources, *labels);
  return sources;
}

class FallsRunner : public Runner {
 public:
  explicit FallsRunner(Team& team) : team_(team), writer_(team, "falls") {}

  std::shared_future<Outcome> run(const Task& task, Progress& progress) override {
    return writer_.write(task, [&](engine::Result& file, Timers& timers) {
      timers.begin_stage("startup");
      if (!detector_) detector_.emplace(device_.emplace(team_.placement()));
      const auto model = io::read_lstm(model_path(task));
      detector_->load(model);
      timers.begin_stage("detect");
      auto summary = examine(task, file, timers, progress);
      warn_of_frame(model.frame, summary);
      return summary;
    });
  }

 private:
  Json examine(const Task& task, engine::Result& file, Timers& timers, Progress& progress) {
    const Index memory_bytes = team_.memory_budget_bytes(task.parameters);
    const Index device_bytes = (engine::Device::is_gpu() ? device_->spare_bytes() : memory_bytes) / 2;
    const auto rule = event_rule(task.parameters);
    const bool has_labels = task.parameters.find<std::string>("labels").has_value();
    RecordingReader reader(sources_of(task), task.parameters, device_->threads(), memory_bytes, timers);
    FallTables tables(file);
    nn::FallTally tally;
    double network_seconds = 0;

    const auto groups = deal_recordings(reader.sources(), memory_bytes, team_);
    progress.begin("recordings", std::ssize(groups));
    for (StopPoll stop_poll(team_); const auto& numbers : groups) {
      stop_poll.poll();
      const auto recordings = reader.read(numbers);
      const Timers::Busy busy(timers, Activity::compute);
      const Stopwatch network;
      const auto findings = detector_->examine(recordings, rule, device_bytes);
      network_seconds += network.seconds();
      for (std::size_t i = 0; i < numbers.size(); ++i) {
        tables.add(numbers[i], findings[i]);
        if (has_labels && !reader.is_skipped(numbers[i])) tally.add(recordings[i], findings[i]);
      }
      progress.advance();
    }
    team_.sum(tally.values());
    team_.max(std::span(&network_seconds, 1));
    auto summary = reader.record(file, team_);
    summary.update(tables.totals(team_));
    summary["network_seconds"] = network_seconds;
    summary.update(machine_fields(*device_, team_));
    if (has_labels) summary.update(tally_fields(tally));
    return summary;
  }

  Team& team_;
  std::optional<engine::Device> device_;
  std::optional<nn::FallDetector> detector_;
  io::ResultWriter writer_;
};

std::string describe_falls(const Json& summary) {
  return describe_events(summary) + (summary.contains("confusion") ? describe_tally(summary) : "");
}

}  // namespace

Job falls_job() {
  auto figures = tally_figures("");
  figures.insert(figures.end(), {"windows", "events", "dismissed_events", "gap_seconds", "network_seconds"});
  return {.name = "falls",
          .help = "Find falls in accelerometer recordings",
          .input_names = {"RECORDINGS"},
          .last_input_repeats = true,
          .parameters = falls_parameters(),
          .figures = figures,
          .files_read =
              [](const Task& task) {
                auto files = io::files_of(sources_of(task));
                files.push_back(model_path(task));
                return files;
              },
          .files_written = [](const Task& task) { return std::vector{task.output}; },
          .check =
              [](const Task& task) {
                recording_options(task.parameters);
                io::read_lstm(model_path(task));
              },
          .make_runner = [](Team& team) { return std::make_unique<FallsRunner>(team); },
          .describe = describe_falls};
}

}  // namespace tessera
