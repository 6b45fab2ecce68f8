#include <fmt/core.h>

#include "base/matrix.hpp"
#include "base/wording.hpp"
#include "faces/training/expressions.hpp"
#include "faces/training/training.hpp"
#include "io/faces/labels.hpp"
#include "io/faces/model_file.hpp"
#include "io/faces/shape_files.hpp"
#include "jobs/checkpoint.hpp"
#include "jobs/class_folders.hpp"
#include "jobs/declaration.hpp"
#include "jobs/image_source.hpp"
#include "jobs/named_files.hpp"
#include "jobs/presentations.hpp"

// Neither training spreads over ranks: the first does it all, on its cores or its GPU.
namespace tessera {
Job landmarks_train_job();
}

namespace tessera::landmarks {
namespace {

struct LandmarksTrainOptions {
  Path shape_model;
  Path negatives;
  Index perturbations = 20;
  CheckpointOptions checkpoint;

  void declare(Fields& fields) {
    fields.add("shape_model", shape_model,
               "A folder with a 3D shape model's mean.txt, basis.txt and variances.txt. Default: learn a 2D one");
    fields.add("negatives", negatives, "A folder of images without faces, for the detector");
    fields.add("perturbations", perturbations, "Starts on each face that the regressors learn from",
               {.min = 2, .max = 1000});
    checkpoint.declare(fields);
  }
};

std::vector<Path> background_files(const Path& folder) {
  if (folder.empty()) return {};
  const auto files = images_below(folder);
  if (files.empty()) throw InputError(fmt::format("{}: holds no images", folder.string()));
  return faces::thinned(files, faces::max_backgrounds);
}

void check_enough(Index count, const std::string& hint) {
  if (count >= faces::min_training_faces) return;
  throw InputError(fmt::format("there are {} faces with points, and training needs at least {}{}", count,
                               faces::min_training_faces, hint));
}

Json train_landmarks(Run& run, const LandmarksTrainOptions& options) {
  auto& context = run.context;
  if (!context.team().is_first()) return Json::object();
  const engine::Context::Alone alone(context);
  const auto labelled = io::read_labels(io::label_files(run.task.inputs));
  std::vector<Path> files;
  Index count = 0;
  for (const auto& image : labelled) {
    files.push_back(image.image);
    count += std::ssize(image.faces);
  }
  check_enough(count, "");
  std::ranges::move(background_files(options.negatives), std::back_inserter(files));
  faces::TrainingSet set(context, count, std::ssize(files) - std::ssize(labelled), options.perturbations);
  if (!options.shape_model.empty()) set.shape_model = io::read_shape_model(options.shape_model);

  context.timers().begin_stage("read");
  const io::ImageSet listed(files);
  ImageSource images(listed, first_indices(listed.size()));
  const auto source = images.prepared("read", [&](Index number, const Image& image) {
    const auto grey = faces::to_grey_image(image);
    if (number >= std::ssize(labelled)) return std::vector{faces::LabelledFace{as_background(grey), {}}};
    return cut_out_faces(grey, labelled[number].faces, labelled[number].labels);
  });
  engine::stream(context, source, {}, [&](engine::Batch<std::vector<faces::LabelledFace>>& batch) {
    for (auto& part : batch.front().item)
      batch.front().number < std::ssize(labelled) ? set.faces.push_back(std::move(part))
                                                  : set.backgrounds.push_back(std::move(part.image));
  });
  auto summary = images.record(run.result, context.team());
  check_enough(std::ssize(set.faces),
               images.skipped.count() == 0 ? "" : "; skipped " + images.skipped.reasons().begin()->second);

  const Timers::Busy busy(context.timers(), Activity::compute);
  Checkpoint checkpoint(landmarks_train_job(), run, options.checkpoint);
  auto state = checkpoint.saved();
  summary["resumed"] = !state.empty();
  const auto poll = [&] { state.empty() ? context.team().poll_stop() : checkpoint.poll([&] { return state; }); };
  const auto [model, error] = train_model({context, run.common.seed, poll}, set, state);
  io::add_face_model(run.result, model);
  summary.update({{"faces", set.faces.size()},
                  {"backgrounds", set.backgrounds.size()},
                  {"dimensions", model.shape.has_depth ? 3 : 2},
                  {"cross_validated_error", error}});
  return summary;
}

std::vector<Path> training_files(const Task& task, const LandmarksTrainOptions& options) {
  auto files = io::label_files(task.inputs);
  for (auto& labelled : io::read_labels(files)) files.push_back(std::move(labelled.image));
  std::ranges::move(background_files(options.negatives), std::back_inserter(files));
  if (!options.shape_model.empty())
    std::ranges::move(io::shape_model_files(options.shape_model), std::back_inserter(files));
  return files;
}

std::string describe_landmarks_train(const Json& summary) {
  return fmt::format(
      "A {}D model of {} faces. From perturbed starts, its cross-validated error is {:.2f}% of the "
      "distance between the outer eye corners\n",
      summary.at("dimensions").get<int>(), summary.at("faces").get<Index>(),
      100 * summary.at("cross_validated_error").get<double>());
}

struct ExpressionTrainOptions {
  Path model;

  void declare(Fields& fields) { fields.add("model", model, "The result of landmarks-train"); }
};

Json train_expressions(Run& run, const ExpressionTrainOptions& options) {
  auto& context = run.context;
  if (!context.team().is_first()) return Json::object();
  const engine::Context::Alone alone(context);
  const auto model = io::read_face_model(required_model(options.model));
  const ClassFolders folders(run.task.inputs.front());
  const io::ImageSet listed(folders.images);

  context.timers().begin_stage("fit");
  faces::ExpressionTrainer trainer({context, run.common.seed}, model, std::ssize(folders.names), listed.size());
  ImageSource images(listed, first_indices(listed.size()));
  auto source = images.prepared("fit", [](Index, const Image& image) { return faces::to_grey_image(image); });
  source.reading.readers = 1;
  std::vector<Index> faceless;
  engine::stream(context, source, {}, [&](engine::Batch<faces::GreyImage>& batch) {
    const auto& [number, image] = batch.front();
    if (!trainer.add(image, folders.classes[number])) faceless.push_back(number);
  });
  auto summary = images.record(run.result, context.team());
  if (!faceless.empty()) {
    summary["warnings"].push_back(fmt::format("no face was found in {}, such as {}",
                                              counted(std::ssize(faceless), "image"), listed.name(faceless.front())));
  }
  for (Index label = 0; const auto& name : folders.names) {
    const Index count = trainer.faces_of(label++);
    if (count < 2) {
      throw InputError(fmt::format("{}: {} found in this class, which needs at least 2",
                                   (run.task.inputs.front() / name).string(),
                                   counted(count, "face was", "faces were")));
    }
    summary["classes"].push_back({{"name", name}, {"faces", count}});
  }

  context.timers().begin_stage("train");
  const Timers::Busy busy(context.timers(), Activity::compute);
  const auto [weights, cost, accuracy] = trainer.train();
  io::add_expression_model(run.result, {folders.names, weights}, model);
  summary.update({{"faces", listed.size() - std::ssize(faceless) - images.skipped.count()},
                  {"cost", cost},
                  {"cross_validated_accuracy", accuracy}});
  return summary;
}

std::vector<Path> expression_files(const Task& task, const ExpressionTrainOptions& options) {
  std::vector<Path> files = ClassFolders(task.inputs.front()).images;
  files.push_back(required_model(options.model));
  return files;
}

std::string describe_expression_train(const Json& summary) {
  return fmt::format("{} expressions from {} faces; {:.1f}% are right in cross-validation\n",
                     summary.at("classes").size(), summary.at("faces").get<Index>(),
                     100 * summary.at("cross_validated_accuracy").get<double>());
}

}  // namespace
}  // namespace tessera::landmarks

namespace tessera {

Job landmarks_train_job() {
  using Options = landmarks::LandmarksTrainOptions;
  return resumable(declare<Options>({
      .name = "landmarks-train",
      .group = "Faces",
      .help = "Train a face detector and landmark model on images with .pts files or dlib's XML",
      .input_names = {"DIR"},
      .last_input_repeats = true,
      .figures = {"faces", "cross_validated_error"},
      .schema = [] { return Schema{dimension("images", "path of the image")} + io::face_model_schema(); },
      .files_read = landmarks::training_files,
      .check =
          [](const Task&, const Options& options) {
            if (!options.shape_model.empty()) io::read_shape_model(options.shape_model);
          },
      .run = landmarks::train_landmarks,
      .describe = landmarks::describe_landmarks_train,
  }));
}

Job expression_train_job() {
  using Options = landmarks::ExpressionTrainOptions;
  return declare<Options>({
      .name = "expression-train",
      .group = "Faces",
      .help = "Learn facial expressions from a folder of images for each",
      .input_names = {"DIR"},
      .figures = {"faces", "cross_validated_accuracy"},
      .schema = [] { return Schema{dimension("images", "path of the image")} + io::expression_model_schema(); },
      .presentation = expression_train_presentation,
      .files_read = landmarks::expression_files,
      .check = [](const Task&, const Options& options) { File::open_input(required_model(options.model)); },
      .run = landmarks::train_expressions,
      .describe = landmarks::describe_expression_train,
  });
}

}  // namespace tessera
