#include <fmt/core.h>
#include "base/matrix.hpp"
#include "faces/training/expressions.hpp"
#include "io/faces/model_file.hpp"
#include "jobs/class_folders.hpp"
#include "jobs/faces/first_rank_runner.hpp"
#include "jobs/named_files.hpp"

namespace tessera::landmarks {
namespace {

Json train_expressions(const Task& task, FirstRankRunner::Session& session) {
  const auto model = io::read_face_model(model_path(task));
  const ClassFolders folders(task.inputs.front());
  const io::ImageSet images(folders.images);
  if (const Index needed = 2 * faces::ExpressionTrainer::bytes(images.size()); needed > session.context.memory_bytes)
    throw InputError(fmt::format("{} images need --memory {}M", images.size(), divide_up(needed, mebibyte)));

  session.timers.begin_stage("fit");
  faces::ExpressionTrainer trainer(session.context, model, std::ssize(folders.names));
  std::vector<Index> faceless;
  const auto report = stream_images(images, first_indices(images.size()), session.stream("fit", 1),
                                    [&](Index index, const Image& image) {
                                      return [&, index, grey = faces::to_grey_image(image)] {
                                        if (!trainer.add(grey, folders.classes[index])) faceless.push_back(index);
                                      };
                                    });
  auto summary = record_images(session.file, images, report);
  if (!faceless.empty()) {
    summary["warnings"].push_back(
        fmt::format("no face was found in {} image(s), such as {}", faceless.size(), images.name(faceless.front())));
  }
  for (Index label = 0; const auto& name : folders.names) {
    const Index count = trainer.faces_of(label++);
    if (count < 2) {
      throw InputError(fmt::format("{}: {} face(s) were found in this class, which needs at least 2",
                                   (task.inputs.front() / name).string(), count));
    }
    summary["classes"].push_back({{"name", name}, {"faces", count}});
  }

  session.timers.begin_stage("train");
  const Timers::Busy busy(session.timers, Activity::compute);
  const auto [weights, cost, accuracy] = trainer.train();
  io::add_expression_model(session.file, {folders.names, weights}, model);
  summary.update({{"faces", images.size() - std::ssize(faceless) - report.skipped.count()},
                  {"cost", cost},
                  {"cross_validated_accuracy", accuracy}});
  return summary;
}

std::string describe_expression_train(const Json& summary) {
  return fmt::format("{} expressions from {} faces; {:.1f}% are right in cross-validation\n",
                     summary.at("classes").size(), summary.at("faces").get<Index>(),
                     100 * summary.at("cross_validated_accuracy").get<double>());
}

}  // namespace
}  // namespace tessera::landmarks

namespace tessera {

Job expression_train_job() {
  Job job;
  job.name = "expression-train";
  job.help = "Learn facial expressions from a folder of images for each";
  job.input_names = {"DIR"};
  job.parameters =
      with_common_parameters({{.name = "model", .help = "The result of landmarks-train", .takes_file = true}});
  job.figures = {"faces", "cross_validated_accuracy"};
  job.files_read = [](const Task& task) {
    auto files = ClassFolders(task.inputs.front()).images;
    files.push_back(model_path(task));
    return files;
  };
  job.files_written = [](const Task& task) { return std::vector{task.output}; };
  job.check = [](const Task& task) { File::open_input(model_path(task)); };
  job.make_runner = [](Team& team) {
    return std::make_unique<landmarks::FirstRankRunner>(team, "expression-train", landmarks::train_expressions);
  };
  job.describe = landmarks::describe_expression_train;
  return job;
}

}  // namespace tessera
