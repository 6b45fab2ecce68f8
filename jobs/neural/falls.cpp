#include "io/networks/model_file.hpp"
#include "jobs/named_files.hpp"
#include "jobs/neural/fall_results.hpp"
#include "jobs/neural/recordings.hpp"
#include "jobs/presentations.hpp"
#include "nn/fall_detector.hpp"

namespace tessera {
namespace {

struct FallsOptions {
  Path model;
  Path labels;
  nn::EventRule rule;
  io::RecordingOptions reading;

  void declare(Fields& fields) {
    fields.add("model", model, "What falls-train wrote");
    fields.add("labels", labels,
               "A folder with a label file for each recording, or with the recordings if they have a label column");
    declare_event_rule(fields, rule);
    declare_reading(fields, reading);
  }
};

std::vector<io::RecordingSource> sources_of(const Task& task, const FallsOptions& options) {
  auto sources = io::find_recordings(task.inputs);
  if (!options.labels.empty()) io::find_labels(sources, options.labels);
  return sources;
}

Json run_falls(Run& run, const FallsOptions& options) {
  auto& team = run.context.team();
  const auto model = io::read_lstm(required_model(options.model));
  auto& detector = run.context.kept<nn::FallDetector>();
  detector.load(model);

  run.context.timers().begin_stage("detect");
  RecordingReader reader(run.context, sources_of(run.task, options), options.reading);
  const auto workspace = detector.take_memory(run.context.budget());
  FallTables tables(run.result);
  nn::FallTally tally;
  nn::FallTally tentative;  // also counts the present recording, which may yet be skipped
  const engine::Load limits{engine::Device::is_gpu() ? 1024 : Index{16} * run.context.threads(),
                            nn::FallDetector::best_batch_samples() * RecordingReader::bytes_per_sample};
  reader.cut_into_excerpts(model.shape.window);
  reader.stream(limits, [&](std::span<const Index> numbers, const std::vector<nn::Recording>& recordings) {
    const auto findings = detector.detect(recordings, options.rule);
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      if (recordings[i].own_start == 0) tentative = tally;
      if (!options.labels.empty()) tentative.add(recordings[i], findings[i]);
      if (recordings[i].own_end) {
        tables.hold(numbers[i], findings[i], run.task.scratch_folder());
      } else {
        tables.add(numbers[i], findings[i]);
        tally = tentative;
      }
    }
  });

  team.sum(tally.values());
  double network_seconds = detector.network_seconds;
  team.max(std::span(&network_seconds, 1));
  auto summary = reader.record(run.result);
  summary.update(tables.totals(team));
  summary["network_seconds"] = network_seconds;
  if (!options.labels.empty()) summary.update(tally_fields(tally));
  warn_of_frame(model.frame, summary);
  return summary;
}

}  // namespace

Job falls_job() {
  auto figures = tally_figures("");
  figures.insert(figures.end(), {"windows", "events", "dismissed_events", "gap_seconds", "network_seconds"});
  return declare<FallsOptions>({
      .name = "falls",
      .group = "Networks",
      .help = "Find falls in accelerometer recordings",
      .input_names = {"RECORDINGS"},
      .last_input_repeats = true,
      .figures = figures,
      .schema = [] { return falls_schema(false); },
      .presentation = falls_presentation,
      .files_read =
          [](const Task& task, const FallsOptions& options) {
            auto files = io::files_of(sources_of(task, options));
            files.push_back(required_model(options.model));
            return files;
          },
      .check =
          [](const Task&, const FallsOptions& options) {
            check_reading(options.reading);
            io::read_lstm(required_model(options.model));
          },
      .run = run_falls,
      .describe =
          [](const Json& summary) {
            return describe_events(summary) + (summary.contains("confusion") ? describe_tally(summary) : "");
          },
  });
}

}  // namespace tessera
