#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "io/networks/model_file.hpp"
#include "jobs/jobs.hpp"
#include "jobs/neural/fall_summary.hpp"
#include "jobs/neural/recordings.hpp"
#include "jobs/neural/subject_splits.hpp"
#include "jobs/neural/training_run.hpp"
#include "nn/fall_detector.hpp"
#include "nn/fall_training.hpp"

namespace tessera {

namespace {

std::vector<Parameter> falls_train_parameters() {
  using enum Parameter::Kind;
  return with_training_parameters(
      with_recording_parameters(
          {{.name = "units",
            .kind = integer,
            .default_value = "32",
            .help = "Units of each LSTM cell",
            .min = 1,
            .max = nn::max_units},
           {.name = "layers",
            .kind = integer,
            .default_value = "2",
            .help = "LSTM cells, one above another",
            .min = 1,
            .max = nn::max_layers},
           {.name = "window",
            .kind = integer,
            .default_value = "100",
            .help = "Samples at 100 Hz in a window",
            .min = 1,
            .max = nn::max_window},
           {.name = "frame",
            .kind = word,
            .default_value = "wearer",
            .help = "The axes that the network sees. wearer: the same however the sensor is worn",
            .words = {"wearer", "sensor"}},
           {.name = "test_subjects",
            .kind = texts,
            .help = "Subjects that take no part in training; the summary gives the figures on them"},
           {.name = "validation_subjects",
            .kind = texts,
            .help = "Subjects that choose the best epoch. Default: every sixth of the others"},
           {.name = "class_weights",
            .kind = reals,
            .default_value = "1 1.7 5.5",
            .help = "Weights of BKG, ALERT and FALL, after their rarity is made up for",
            .min = 1e-6,
            .max = 1e6},
           {.name = "tilt",
            .kind = real,
            .default_value = "35",
            .help = "With --frame sensor: most degrees by which a training window is turned",
            .min = 0,
            .max = 180},
           {.name = "stretch",
            .kind = real,
            .default_value = "0.35",
            .help = "Greatest share by which a training window is played faster or slower",
            .min = 0,
            .max = 1},
           {.name = "mirror_axis",
            .kind = word,
            .default_value = "x",
            .help =
                "With --frame sensor: the axis from left to right, which is negated in half of the training windows",
            .words = {"x", "y", "z", "none"}}}),
      {.epochs = "120", .batch = "96", .learning_rate = "0.02", .weight_decay = "0.05"});
}

std::vector<io::RecordingSource> training_sources(const Task& task) {
  auto sources = io::find_recordings(task.inputs);
  io::find_labels(sources, task.inputs.front());
  return sources;
}

void check(const Task& task) {
  recording_options(task.parameters);
  if (task.parameters.get<std::vector<double>>("class_weights").size() != nn::label_names.size()) {
    throw InputError("--class-weights: takes three values, for BKG, ALERT and FALL");
  }
  const auto sources = training_sources(task);
  const auto test = subjects_named(task, "test_subjects", sources);
  for (const auto& subject : subjects_named(task, "validation_subjects", sources)) {
    if (test.contains(subject))
      throw InputError(fmt::format("{} is both a test subject and a validation subject", subject));
  }
}

/// As `falls` gives it with its defaults.
Json figures_on(nn::FallDetector& detector, const std::vector<nn::Recording>& recordings, Index memory_bytes) {
  const auto findings = detector.examine(recordings, event_rule(Parameters(with_event_parameters({}))), memory_bytes);
  nn::FallTally tally;
  for (std::size_t i = 0; i < recordings.size(); ++i) tally.add(recordings[i], findings[i]);
  return tally_fields(tally);
}

Json train(const Task& task, nn::Trainer& trainer, const TrainingRun& run, engine::Result& file) {
  const auto& parameters = task.parameters;
  const auto& session = run.session();
  // Every rank draws its windows from all the recordings.
  RecordingReader reader(training_sources(task), parameters, trainer.device.threads(), session.memory_bytes,
                         session.timers);
  auto alone = trainer.team.alone();
  auto recordings = reader.read_all(alone);
  auto summary = reader.record(file, alone);
  const Splits splits(task, reader, std::move(recordings));

  session.timers.begin_stage("train");
  const auto& weights = parameters.get<std::vector<double>>("class_weights");
  const nn::FallTraining settings{
      {parameters.get<Index>("units"), parameters.get<Index>("layers"), parameters.get<Index>("window")},
      parameters.is("frame", "wearer") ? nn::Frame::wearer : nn::Frame::sensor,
      schedule_of(parameters),
      {weights[0], weights[1], weights[2]},
      parameters.get<double>("tilt"),
      parameters.get<double>("stretch"),
      parameters.is("mirror_axis", "none") ? nn::axes : parameters.get<std::string>("mirror_axis").front() - 'x'};
  const auto model = with_prefix(
      task.inputs.front(), [&] { return train_lstm(trainer, splits.training, splits.validation, settings, session); });
  io::add_lstm(file, model);

  session.timers.begin_stage("test");
  nn::FallDetector detector(trainer.device);
  detector.load(model);
  run.record(file, nn::label_names.size(), summary);
  summary.update({{"validation_subjects", splits.validation_subjects}, {"test_subjects", splits.test_subjects}});
  const Index memory_bytes = trainer.device_bytes(session.memory_bytes);
  summary["validation"] = figures_on(detector, splits.validation, memory_bytes);
  if (!splits.test.empty()) summary["test"] = figures_on(detector, splits.test, memory_bytes);
  return summary;
}

std::string describe_falls_train(const Json& summary) {
  auto text = describe_training(summary);
  for (const std::string split : {"validation", "test"}) {
    if (!summary.contains(split)) continue;
    text += fmt::format("On the {} subjects {}:\n{}", split,
                        fmt::join(summary.at(split + "_subjects").get<std::vector<std::string>>(), " "),
                        describe_tally(summary.at(split)));
  }
  return text;
}

}  // namespace

Job falls_train_job() {
  auto figures = tally_figures("validation.");
  figures.insert(figures.end(), {"validation_loss", "validation_accuracy", "best_epoch"});
  return {.name = "falls-train",
          .help = "Train an LSTM that tells falls from other movement",
          .input_names = {"DIR"},
          .parameters = falls_train_parameters(),
          .figures = figures,
          .files_read = [](const Task& task) { return io::files_of(training_sources(task)); },
          .files_written = [](const Task& task) { return std::vector{task.output}; },
          .check = check,
          .make_runner = [](Team& team) { return training_runner(team, falls_train_job(), train); },
          .describe = describe_falls_train};
}

}  // namespace tessera
