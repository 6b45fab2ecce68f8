#include <fmt/format.h>

#include "base/text.hpp"
#include "base/wording.hpp"
#include "io/networks/model_file.hpp"
#include "jobs/neural/fall_results.hpp"
#include "jobs/neural/recordings.hpp"
#include "jobs/neural/training.hpp"
#include "jobs/presentations.hpp"
#include "nn/fall_detector.hpp"
#include "nn/fall_training.hpp"

namespace tessera {

Job falls_train_job();

namespace {

struct FallsTrainOptions {
  nn::FallTraining settings;
  std::vector<std::string> test_subjects;
  std::vector<std::string> validation_subjects;
  io::RecordingOptions reading;
  TrainingOptions training;

  void declare(Fields& fields) {
    fields.add("units", settings.shape.units, "Units of each LSTM cell", {.min = 1, .max = nn::max_units});
    fields.add("layers", settings.shape.layers, "LSTM cells, one above another", {.min = 1, .max = nn::max_layers});
    fields.add("window", settings.shape.window, "Samples at 100 Hz in a window", {.min = 1, .max = nn::max_window});
    fields.choice("frame", settings.frame,
                  "The axes that the network sees. wearer: the same however the sensor is worn",
                  {.words = words_of(nn::frame_names)});
    fields.add("test_subjects", test_subjects,
               "Subjects that take no part in training; the summary gives the figures on them",
               {.splits_at_commas = true});
    fields.add("validation_subjects", validation_subjects,
               "Subjects that choose the best epoch. Default: every sixth of the others", {.splits_at_commas = true});
    fields.add("class_weights", settings.class_weights,
               "Weights of BKG, ALERT and FALL, after their rarity is made up for", {.min = 1e-6, .max = 1e6});
    fields.add("tilt", settings.tilt_degrees,
               "With --frame sensor: maximum degrees by which a training window is turned", {.min = 0, .max = 180});
    fields.add("stretch", settings.stretch, "Greatest share by which a training window is played faster or slower",
               {.min = 0, .max = 1});
    fields.choice("mirror_axis", settings.mirror_axis,
                  "With --frame sensor: the axis from left to right, which is negated in half of the training windows",
                  {.words = {"x", "y", "z", "none"}});
    declare_reading(fields, reading);
    training.declare(fields, settings.schedule);
  }
};

/// A training's recordings, their wearers, and those of them that the options name.
struct Wearers {
  Wearers(const Task& task, const FallsTrainOptions& options)
      : folder(task.inputs.front()), sources(labelled_sources(task)) {
    if (std::ssize(options.settings.class_weights) != nn::label_count)
      throw InputError("--class-weights: takes three values, for BKG, ALERT and FALL");
    for (const auto& source : sources) subjects.push_back(io::subject_of(source.path, folder));
    test = named("--test-subjects", options.test_subjects);
    validation = named("--validation-subjects", options.validation_subjects);
    for (const auto& subject : validation) {
      if (test.contains(subject))
        throw InputError(fmt::format("{} is both a test subject and a validation subject", subject));
    }
  }

  static std::vector<io::RecordingSource> labelled_sources(const Task& task) {
    auto sources = io::find_recordings(task.inputs);
    io::find_labels(sources, task.inputs.front());
    return sources;
  }

  /// In any letter case. Refuses one that has no recording.
  [[nodiscard]] nn::Subjects named(const char* flag, const std::vector<std::string>& names) const {
    nn::Subjects all;
    for (const auto& typed : names) {
      const auto found = std::ranges::find(subjects, lower_case(typed), lower_case);
      if (found == subjects.end()) {
        throw InputError(fmt::format("{}: '{}' is not a subject in {}{}", flag, typed, folder.string(),
                                     did_you_mean(typed, subjects)));
      }
      all.insert(*found);
    }
    return all;
  }

  Path folder;
  std::vector<io::RecordingSource> sources;
  std::vector<std::string> subjects;  ///< of each recording
  nn::Subjects test;
  nn::Subjects validation;
};

/// Every rank reads them all, since it draws its windows from them all. `memory` then covers the training on them.
nn::SubjectSplits read_splits(Run& run, const Wearers& wearers, const io::RecordingOptions& options,
                              engine::Lease& memory, Json& summary) {
  const engine::Context::Alone alone(run.context);
  auto& budget = run.context.budget();
  RecordingReader reader(run.context, wearers.sources, options);
  const Index max_bytes = budget.left(engine::Pool::host);
  // For as many samples as the training has room for. Until it copies them, each takes its values and its labels.
  memory = budget.take_up_to(engine::Pool::host,
                             bytes_of<float>(nn::axes + 1) * (max_bytes / RecordingReader::bytes_per_sample));
  std::vector<nn::Recording> all;
  std::vector<std::string> subjects;
  Index bytes = 0;
  reader.stream({.count = 2, .bytes = 0}, [&](std::span<const Index> numbers, std::vector<nn::Recording>& recordings) {
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      subjects.push_back(wearers.subjects[numbers[i]]);
      bytes += RecordingReader::bytes_per_sample * all.emplace_back(std::move(recordings[i])).samples();
    }
    if (bytes <= max_bytes) return;
    throw InputError(fmt::format("training on {} recordings needs about --memory {}M", wearers.sources.size(),
                                 divide_up(bytes / std::ssize(all) * std::ssize(wearers.sources), mebibyte)));
  });
  summary = reader.record(run.result);
  memory = {};
  memory = budget.take(engine::Pool::host, bytes, "the recordings");
  return {std::move(all), subjects, wearers.test, wearers.validation};
}

/// As `falls` gives them with its defaults.
Json figures_on(nn::FallDetector& detector, const std::vector<nn::Recording>& recordings) {
  const auto findings = detector.detect(recordings, {});
  nn::FallTally tally;
  for (std::size_t i = 0; i < recordings.size(); ++i) tally.add(recordings[i], findings[i]);
  return tally_fields(tally);
}

Json run_falls_train(Run& run, const FallsTrainOptions& options) {
  auto settings = options.settings;
  settings.schedule.seed = run.common.seed;
  NetworkTraining training(falls_train_job(), run, options.training);

  run.context.timers().begin_stage("read");
  const Wearers wearers(run.task, options);
  engine::Lease memory;
  Json summary;
  const auto splits = read_splits(run, wearers, options.reading, memory, summary);

  run.context.timers().begin_stage("train");
  const auto model = with_prefix(wearers.folder, [&] { return train_lstm(training.trainer, splits, settings); });
  io::add_lstm(run.result, model);

  run.context.timers().begin_stage("test");
  nn::FallDetector detector(run.context);
  detector.load(model);
  const auto workspace = detector.take_memory(run.context.budget());
  training.record(nn::label_count, summary);
  summary.update({{"validation_subjects", splits.validation_subjects}, {"test_subjects", wearers.test}});
  summary["validation"] = figures_on(detector, splits.validation);
  if (!splits.test.empty()) summary["test"] = figures_on(detector, splits.test);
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
  return resumable(declare<FallsTrainOptions>({
      .name = "falls-train",
      .group = "Networks",
      .help = "Train an LSTM that tells falls from other movement",
      .input_names = {"DIR"},
      .figures = figures,
      .schema =
          [] {
            return Schema{dimension("recordings", "path of the recording")} + io::lstm_schema() + training_schema();
          },
      .presentation = falls_train_presentation,
      .files_read = [](const Task& task,
                       const FallsTrainOptions&) { return io::files_of(Wearers::labelled_sources(task)); },
      .check =
          [](const Task& task, const FallsTrainOptions& options) {
            check_reading(options.reading);
            const Wearers wearers(task, options);
          },
      .run = run_falls_train,
      .describe = describe_falls_train,
  }));
}

}  // namespace tessera
