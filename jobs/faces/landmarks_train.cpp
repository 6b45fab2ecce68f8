#include <fmt/core.h>
#include "base/matrix.hpp"
#include "faces/training/training.hpp"
#include "io/faces/labels.hpp"
#include "io/faces/model_file.hpp"
#include "io/faces/shape_files.hpp"
#include "jobs/class_folders.hpp"
#include "jobs/faces/first_rank_runner.hpp"
#include "jobs/named_files.hpp"

namespace tessera::landmarks {
namespace {

constexpr Index max_backgrounds = 500;
constexpr Index max_background_pixels = Index{640} * 480;

std::vector<Path> background_files(const Task& task) {
  const auto folder = file_in(task, "negatives");
  if (folder.empty()) return {};
  const auto files = images_below(folder);
  if (files.empty()) throw InputError(fmt::format("{}: holds no images", folder.string()));
  return faces::thinned(files, max_backgrounds);
}

faces::GreyImage as_background(faces::GreyImage image) {
  const double factor = std::sqrt(max_background_pixels / static_cast<double>(image.size.pixels()));
  if (factor >= 1) return image;
  return scaled(image, factor);
}

std::vector<faces::LabelledFace> cut_out_faces(const faces::GreyImage& image, const io::LabelledImage& labelled) {
  const faces::Box whole{0, 0, static_cast<float>(image.size.columns - 1), static_cast<float>(image.size.rows - 1)};
  std::vector<faces::LabelledFace> found;
  for (const auto& points : labelled.faces) {
    if (containment(box_of(points), whole) < 0.5)
      throw InputError(fmt::format("a face of {} lies mostly outside its {} pixels", labelled.labels.string(),
                                   io::to_text(image.size)));
    found.push_back(cut_out(image, points));
  }
  return found;
}

Index count_faces(const std::vector<io::LabelledImage>& images) {
  Index count = 0;
  for (const auto& image : images) count += std::ssize(image.faces);
  return count;
}

void check_enough(Index count, const std::string& hint) {
  if (count >= faces::min_training_faces) return;
  throw InputError(fmt::format("there are {} faces with points, and training needs at least {}{}", count,
                               faces::min_training_faces, hint));
}

Json train(const Task& task, FirstRankRunner::Session& session) {
  faces::TrainingSet set;
  if (const auto folder = file_in(task, "shape_model"); !folder.empty()) set.shape_model = io::read_shape_model(folder);
  const auto labelled = io::read_labels(io::label_files(task.inputs));
  check_enough(count_faces(labelled), "");
  std::vector<Path> files;
  for (const auto& image : labelled) files.push_back(image.image);
  std::ranges::move(background_files(task), std::back_inserter(files));

  const Index starts = task.parameters.get<Index>("perturbations");
  const Index kept = count_faces(labelled) * faces::bytes_for_each_face +
                     (std::ssize(files) - std::ssize(labelled)) * max_background_pixels;
  if (const Index needed = kept + faces::training_bytes(count_faces(labelled), starts);
      needed > session.context.memory_bytes) {
    throw InputError(fmt::format("{} faces with {} perturbations each need --memory {}M", count_faces(labelled), starts,
                                 divide_up(needed, mebibyte)));
  }

  session.timers.begin_stage("read");
  const io::ImageSet images(files);
  const auto report =
      stream_images(images, first_indices(images.size()), session.stream("read", session.context.device.threads()),
                    [&](Index index, const Image& image) -> std::function<void()> {
                      auto grey = faces::to_grey_image(image);
                      if (index >= std::ssize(labelled))
                        return [&set, small = as_background(std::move(grey))] { set.backgrounds.push_back(small); };
                      return [&set, found = cut_out_faces(grey, labelled[index])] {
                        set.faces.insert(set.faces.end(), found.begin(), found.end());
                      };
                    });
  check_enough(std::ssize(set.faces),
               report.skipped.count() == 0 ? "" : "; skipped " + report.skipped.reasons().begin()->second);

  session.context.memory_bytes -= kept;
  const Timers::Busy busy(session.timers, Activity::compute);
  const auto [model, error] = train_model(session.context, set, starts, session.timers);
  auto summary = record_images(session.file, images, report);
  io::add_face_model(session.file, model);
  summary.update({{"faces", set.faces.size()},
                  {"backgrounds", set.backgrounds.size()},
                  {"dimensions", model.shape.has_depth ? 3 : 2},
                  {"cross_validated_error", error}});
  return summary;
}

std::vector<Path> training_files(const Task& task) {
  auto files = io::label_files(task.inputs);
  for (auto& labelled : io::read_labels(files)) files.push_back(std::move(labelled.image));
  std::ranges::move(background_files(task), std::back_inserter(files));
  if (const auto folder = file_in(task, "shape_model"); !folder.empty())
    std::ranges::move(io::shape_model_files(folder), std::back_inserter(files));
  return files;
}

std::string describe_landmarks_train(const Json& summary) {
  return fmt::format("A {}D model of {} faces. From perturbed starts, its cross-validated error is {:.2f}%\n",
                     summary.at("dimensions").get<int>(), summary.at("faces").get<Index>(),
                     100 * summary.at("cross_validated_error").get<double>());
}

}  // namespace
}  // namespace tessera::landmarks

namespace tessera {

Job landmarks_train_job() {
  using enum Parameter::Kind;
  Job job;
  job.name = "landmarks-train";
  job.help = "Train a face detector and landmark model on images with .pts files or dlib's XML";
  job.input_names = {"DIR"};
  job.last_input_repeats = true;
  job.parameters = with_common_parameters({
      {.name = "shape_model",
       .kind = text,
       .help = "A folder with a 3D shape model's mean.txt, basis.txt and variances.txt. Default: learn a 2D one",
       .takes_file = true},
      {.name = "negatives",
       .kind = text,
       .help = "A folder of images without faces, for the detector",
       .takes_file = true},
      {.name = "perturbations",
       .kind = integer,
       .default_value = "20",
       .help = "Starts on each face that the regressors learn from",
       .min = 2,
       .max = 1000},
  });
  job.figures = {"faces", "cross_validated_error"};
  job.files_read = landmarks::training_files;
  job.files_written = [](const Task& task) { return std::vector{task.output}; };
  job.check = [](const Task& task) {
    if (const auto folder = file_in(task, "shape_model"); !folder.empty()) io::read_shape_model(folder);
  };
  job.make_runner = [](Team& team) {
    return std::make_unique<landmarks::FirstRankRunner>(team, "landmarks-train", landmarks::train);
  };
  job.describe = landmarks::describe_landmarks_train;
  return job;
}

}  // namespace tessera
