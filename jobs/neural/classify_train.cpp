#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "io/networks/model_file.hpp"
#include "jobs/jobs.hpp"
#include "jobs/neural/open_set_tally.hpp"
#include "jobs/neural/training_pictures.hpp"
#include "jobs/neural/training_run.hpp"
#include "jobs/summary_fields.hpp"

namespace tessera {

namespace {

std::vector<Parameter> classify_train_parameters() {
  using enum Parameter::Kind;
  return with_training_parameters(
      {{.name = "keep_known",
        .kind = real,
        .default_value = "0.95",
        .help = "Share of new images of the known classes that the rejection thresholds keep",
        .min = 0,
        .max = 1},
       {.name = "unknown",
        .kind = text,
        .help = "A folder of images of none of the classes. New images that are like them are rejected more surely",
        .takes_file = true},
       {.name = "validation",
        .kind = real,
        .default_value = "0.2",
        .help = "Share of each class that is held out, as one run of its files, for the best epoch and the thresholds",
        .min = 0.001,
        .max = 0.5},
       {.name = "side",
        .kind = integer,
        .default_value = "128",
        .help = "Images are squeezed to a square of so many pixels",
        .min = nn::min_side,
        .max = nn::max_side},
       {.name = "hidden",
        .kind = integer,
        .default_value = "64",
        .help = "Units of the hidden layer",
        .min = 1,
        .max = nn::max_hidden},
       {.name = "dropout",
        .kind = real,
        .default_value = "0.2",
        .help = "Share of the hidden units that are dropped",
        .min = 0,
        .max = nn::max_dropout},
       {.name = "rotation",
        .kind = real,
        .default_value = "15",
        .help = "Most degrees by which a training image is turned",
        .min = 0,
        .max = 180},
       {.name = "grey", .kind = flag, .help = "Train in grey, even if the images have colour"},
       {.name = "no_mirror", .kind = flag, .help = "Never mirror a training image, as for letters"}},
      {.epochs = "100", .batch = "32", .learning_rate = "0.002", .weight_decay = "0.5"});
}

Json train(const Task& task, nn::Trainer& trainer, const TrainingRun& run, engine::Result& file) {
  const auto& parameters = task.parameters;
  const auto& session = run.session();
  Json summary;
  const auto pictures = read_training_pictures(task, trainer, session, file, summary);
  const nn::PictureTraining settings{schedule_of(parameters), parameters.get<double>("dropout"),
                                     parameters.get<double>("rotation"), !parameters.get<bool>("no_mirror"),
                                     parameters.get<double>("keep_known")};

  session.timers.begin_stage("train");
  const auto [classifier, unknown_rejected] = train_classifier(trainer, pictures, settings, session);
  io::add_classifier(file, classifier);
  summary.update({{"training_images", pictures.training.classes.size()},
                  {"validation_images", pictures.held_out.classes.size()},
                  {"colour", pictures.shape.depth == nn::colours}});
  if (!pictures.unknown.classes.empty())
    summary.update({{"unknown_images", pictures.unknown.classes.size()}, {"unknown_rejected", unknown_rejected}});
  add_warnings(summary, calibration_warnings(classifier, settings.keep_known));
  run.record(file, pictures.shape.classes, summary);
  return summary;
}

std::string describe_classify_train(const Json& summary) {
  auto text = fmt::format("Trained{} on {} images of {} classes, with {} held out\n{}",
                          summary.value("colour", false) ? " in colour" : "",
                          summary.at("training_images").get<Index>(), summary.at("classes").size(),
                          summary.at("validation_images").get<Index>(), describe_training(summary));
  if (!summary.contains("unknown_images")) return text;
  return text + fmt::format("Rejects {}% of the {} unknown images, each judged without its own fifth of them\n",
                            figure_text(summary, "unknown_rejected", 0, 100),
                            summary.at("unknown_images").get<Index>());
}

}  // namespace

Job classify_train_job() {
  return {.name = "classify-train",
          .help = "Train a CNN on a folder of images for each class",
          .input_names = {"DIR"},
          .parameters = classify_train_parameters(),
          .figures = {"validation_loss", "validation_accuracy", "best_epoch"},
          .files_read = training_images,
          .files_written = [](const Task& task) { return std::vector{task.output}; },
          .check = [](const Task& task) { training_images(task); },
          .make_runner = [](Team& team) { return training_runner(team, classify_train_job(), train); },
          .describe = describe_classify_train};
}

}  // namespace tessera
