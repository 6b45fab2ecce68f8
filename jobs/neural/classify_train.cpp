#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "io/networks/model_file.hpp"
#include "jobs/class_folders.hpp"
#include "jobs/image_stream.hpp"
#include "jobs/jobs.hpp"
#include "jobs/neural/pictures.hpp"
#include "jobs/neural/training_run.hpp"
#include "nn/picture_training.hpp"

namespace tessera {

namespace {

std::vector<Parameter> classify_train_parameters() {
  using enum Parameter::Kind;
  return with_training_parameters(
      {{.name = "keep_known",
        .kind = real,
        .default_value = "0.99",
        .help = "Share of held-out known images that the rejection thresholds keep",
        .min = 0,
        .max = 1},
       {.name = "validation",
        .kind = real,
        .default_value = "0.1",
        .help = "Share of each class that is held out, for the best epoch and the thresholds",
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
       {.name = "no_mirror", .kind = flag, .help = "Never mirror a training image, as for letters"}},
      {.epochs = "100", .batch = "32", .learning_rate = "0.002", .weight_decay = "0.5"});
}

Json train(const Task& task, nn::Trainer& trainer, const TrainingRun& run, io::ResultFile& file) {
  const auto& parameters = task.parameters;
  const auto& session = run.session();
  const ClassFolders folders(task.inputs.front());
  const nn::PictureTraining settings{
      {std::ssize(folders.names), parameters.get<Index>("side"), parameters.get<Index>("hidden")},
      schedule_of(parameters),
      parameters.get<double>("dropout"),
      parameters.get<double>("rotation"),
      !parameters.get<bool>("no_mirror"),
      parameters.get<double>("keep_known")};
  const Index needed_bytes = 4 * std::ssize(folders.images) * settings.shape.values_at(0);
  if (needed_bytes > session.memory_bytes) {
    throw InputError(fmt::format("{}: training on {} images needs --memory {}M, or a smaller --side",
                                 task.inputs.front().string(), folders.images.size(),
                                 divide_up(needed_bytes, mebibyte)));
  }

  // Every rank draws its views from all the images.
  Team alone(trainer.team.placement());
  const io::ImageSet set(folders.images);
  nn::Pictures training;
  nn::Pictures held_out;
  std::vector<Index> counts(folders.names.size());
  const double share = parameters.get<double>("validation");
  const auto report = stream_images(
      set, set.share(0, 1),
      {alone, session.timers, session.progress, "read", trainer.device.threads(), session.memory_bytes / 4},
      [&](Index image, const Image& decoded) {
        return [&, own = folders.classes[image], picture = square_picture(decoded, settings.shape.side)] {
          // Evenly spread, from the second image of a class on.
          const auto place = static_cast<double>(counts[own]++);
          auto& split = std::ceil(place * share) > std::ceil((place - 1) * share) ? held_out : training;
          split.pixels.insert(split.pixels.end(), picture.begin(), picture.end());
          split.classes.push_back(own);
        };
      });
  if (const auto fewest = std::ranges::min_element(counts); *fewest < 2) {
    const Index own = fewest - counts.begin();
    const auto& bad = *std::ranges::find(report.skipped.reasons(), own,
                                         [&](const auto& skipped) { return folders.classes[skipped.first]; });
    throw InputError(
        fmt::format("the class {} has fewer than 2 images that can be read; {}", folders.names[own], bad.second));
  }
  auto summary = record_images(file, set, report);

  session.timers.begin_stage("train");
  io::add_classifier(file, train_classifier(trainer, folders.names, training, held_out, settings, session));
  for (auto count = counts.begin(); const auto& name : folders.names)
    summary["classes"].push_back({{"name", name}, {"images", *count++}});
  summary.update({{"training_images", training.classes.size()}, {"validation_images", held_out.classes.size()}});
  run.record(file, settings.shape.classes, summary);
  return summary;
}

std::string describe_classify_train(const Json& summary) {
  return fmt::format("Trained on {} images of {} classes, with {} held out\n{}",
                     summary.at("training_images").get<Index>(), summary.at("classes").size(),
                     summary.at("validation_images").get<Index>(), describe_training(summary));
}

}  // namespace

Job classify_train_job() {
  return {.name = "classify-train",
          .help = "Train a CNN on a folder of images for each class",
          .input_names = {"DIR"},
          .parameters = classify_train_parameters(),
          .figures = {"validation_loss", "validation_accuracy", "best_epoch"},
          .files_read = [](const Task& task) { return ClassFolders(task.inputs.front()).images; },
          .files_written = [](const Task& task) { return std::vector{task.output}; },
          .check = [](const Task& task) { const ClassFolders checked(task.inputs.front()); },
          .make_runner = [](Team& team) { return training_runner(team, classify_train_job(), train); },
          .describe = describe_classify_train};
}

}  // namespace tessera
