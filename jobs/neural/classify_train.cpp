#include <fmt/core.h>

#include "io/networks/model_file.hpp"
#include "jobs/class_folders.hpp"
#include "jobs/image_source.hpp"
#include "jobs/neural/training.hpp"
#include "jobs/presentations.hpp"
#include "jobs/summary_fields.hpp"
#include "nn/cnn_training.hpp"
#include "nn/square_image.hpp"

namespace tessera {

Job classify_train_job();

namespace {

struct ClassifyTrainOptions {
  nn::CnnTraining settings;
  Path unknown;
  bool grey = false;
  TrainingOptions training;

  void declare(Fields& fields) {
    fields.add("keep_known", settings.keep_known,
               "Share of new images of the known classes that the rejection thresholds keep", {.min = 0, .max = 1});
    fields.add("unknown", unknown,
               "A folder of images of none of the classes. New images that are like them are rejected more surely");
    fields.add("validation", settings.validation,
               "Share of each class that is held out, as one run of its files, for the best epoch and the thresholds",
               {.min = 0.001, .max = 0.5});
    fields.add("side", settings.shape.side, "Images are squeezed to a square of so many pixels",
               {.min = nn::min_side, .max = nn::max_side});
    fields.add("hidden", settings.shape.hidden, "Units of the hidden layer", {.min = 1, .max = nn::max_hidden});
    fields.add("dropout", settings.dropout, "Share of the hidden units that are dropped",
               {.min = 0, .max = nn::max_dropout});
    fields.add("rotation", settings.rotation_degrees, "Maximum degrees by which a training image is turned",
               {.min = 0, .max = 180});
    fields.add("grey", grey, "Train in grey, even if the images have colour");
    fields.add("no_mirror", settings.never_mirrors, "Never mirror a training image, as for letters");
    training.declare(fields, settings.schedule);
  }
};

/// The unknown images come last, as one more class than there are names.
ClassFolders folders_of(const Task& task, const ClassifyTrainOptions& options) {
  ClassFolders folders(task.inputs.front(), options.unknown);
  if (options.unknown.empty()) return folders;
  const auto images = list_below(options.unknown, io::has_image_extension);
  if (images.empty()) throw InputError(fmt::format("--unknown: {} holds no images", options.unknown.string()));
  folders.images.append(images);
  folders.classes.resize(folders.images.size(), std::ssize(folders.names));
  return folders;
}

/// Every rank reads them all, since it draws its share of each batch from them all. Adds /images and /skipped to the
/// result, and their fields and `classes` to the summary.
std::vector<nn::LabelledImage> read_labelled(Run& run, const ClassFolders& folders, const ClassifyTrainOptions& options,
                                             Json& summary) {
  const engine::Context::Alone alone(run.context);
  const io::ImageSet set(folders.images);
  ImageSource images(set, deal_images(run.context.team(), set));
  const Index side = options.settings.shape.side;
  const auto source = images.prepared("read", [&](Index number, const Image& image) {
    auto pixels = nn::square_image(image, side, options.grey ? 1 : image.layout.channels);
    const bool has_colour = nn::has_colour(pixels, side * side);
    return nn::LabelledImage{std::move(pixels), folders.classes[number], has_colour};
  });
  std::vector<nn::LabelledImage> all;
  std::vector<Index> counts(folders.names.size() + 1);
  engine::stream(run.context, source, {}, [&](engine::Batch<nn::LabelledImage>& batch) {
    ++counts[all.emplace_back(std::move(batch.front().item)).label];
  });
  for (const auto& [number, reason] : images.skipped.reasons()) {
    if (const Index own = folders.classes[number]; own < std::ssize(folders.names) && counts[own] < 2)
      throw InputError(
          fmt::format("the class {} has fewer than 2 images that can be read; {}", folders.names[own], reason));
  }
  summary = images.record(run.result, run.context.team());
  for (auto count = counts.begin(); const auto& name : folders.names)
    summary["classes"].push_back({{"name", name}, {"images", *count++}});
  return all;
}

Json run_classify_train(Run& run, const ClassifyTrainOptions& options) {
  auto settings = options.settings;
  settings.schedule.seed = run.common.seed;
  NetworkTraining training(classify_train_job(), run, options.training);

  run.context.timers().begin_stage("read");
  const auto folders = folders_of(run.task, options);
  // The images as they were read, in their splits, and on the device; and the covariance of the hidden layer.
  const auto take_memory = [&](Index depth) {
    const auto& shape = settings.shape;
    const Index count = std::ssize(folders.images);
    return run.context.budget().take(
        engine::Pool::host,
        4 * count * shape.side * shape.side * depth + bytes_of<double>(2 * shape.hidden * shape.hidden),
        fmt::format("training on {} images of --side {}{}", count, shape.side, depth == 1 ? "" : " without --grey"));
  };
  auto memory = take_memory(1);
  Json summary;
  auto images = read_labelled(run, folders, options, summary);
  const Index depth = nn::depth_for(images, std::ssize(folders.names));
  memory = {};
  memory = take_memory(depth);
  const nn::ImageSplits splits(std::move(images), folders.names, depth, settings);

  run.context.timers().begin_stage("train");
  const auto [classifier, unknown_rejected] = train_classifier(training.trainer, splits, settings);
  io::add_classifier(run.result, classifier);
  summary.update({{"training_images", splits.training.classes.size()},
                  {"validation_images", splits.held_out.classes.size()},
                  {"colour", depth == nn::colours}});
  if (!splits.unknown.classes.empty())
    summary.update({{"unknown_images", splits.unknown.classes.size()}, {"unknown_rejected", unknown_rejected}});
  warn_of_calibration(std::ssize(classifier.held_out), settings.keep_known, summary);
  training.record(splits.shape.classes, summary);
  return summary;
}

std::string describe_classify_train(const Json& summary) {
  auto text = fmt::format("Trained{} on {} images of {} classes, with {} held out\n{}",
                          summary.value("colour", false) ? " in colour" : "",
                          summary.at("training_images").get<Index>(), summary.at("classes").size(),
                          summary.at("validation_images").get<Index>(), describe_training(summary));
  if (!summary.contains("unknown_images")) return text;
  return text + fmt::format("Rejects {}% of the {} unknown images, each scored without its own fifth of them\n",
                            figure_text(summary, "unknown_rejected", 0, 100),
                            summary.at("unknown_images").get<Index>());
}

}  // namespace

Job classify_train_job() {
  return resumable(declare<ClassifyTrainOptions>({
      .name = "classify-train",
      .group = "Networks",
      .help = "Train a CNN on a folder of images for each class",
      .input_names = {"DIR"},
      .figures = {"validation_loss", "validation_accuracy", "best_epoch"},
      .schema =
          [] { return Schema{dimension("images", "path of the image")} + io::classifier_schema() + training_schema(); },
      .presentation = classify_train_presentation,
      .files_read = [](const Task& task, const ClassifyTrainOptions& options) -> std::vector<Path> {
        return folders_of(task, options).images;
      },
      .check = [](const Task& task, const ClassifyTrainOptions& options) { folders_of(task, options); },
      .run = run_classify_train,
      .describe = describe_classify_train,
  }));
}

}  // namespace tessera
