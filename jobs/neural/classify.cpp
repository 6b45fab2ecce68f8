#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "engine/result.hpp"
#include "io/networks/model_file.hpp"
#include "jobs/class_folders.hpp"
#include "jobs/image_stream.hpp"
#include "jobs/named_files.hpp"
#include "jobs/neural/batcher.hpp"
#include "jobs/neural/pictures.hpp"
#include "jobs/old_runner.hpp"
#include "jobs/summary_fields.hpp"
#include "nn/texture.hpp"
#include "team/team.hpp"

namespace tessera {
namespace {

std::vector<Parameter> classify_parameters() {
  using enum Parameter::Kind;
  return with_common_parameters(
      {{.name = "model", .kind = text, .help = "What classify-train wrote", .takes_file = true},
       {.name = "score",
        .kind = word,
        .default_value = "distance",
        .help = "How an image of an unknown class is told",
        .words = {nn::score_names.begin(), nn::score_names.end()}},
       {.name = "passes",
        .kind = integer,
        .default_value = std::to_string(nn::default_passes),
        .help = "Runs of the last layer with dropout",
        .min = 1,
        .max = 10'000},
       {.name = "keep_known",
        .kind = real,
        .help = "Set the thresholds anew, to keep this share of the images of known classes",
        .min = 0,
        .max = 1},
       {.name = "truth", .kind = flag, .help = "Take each image's folder as its class, and give accuracy and AUROC"}});
}

/// A folder stands for the images at any depth, since sets of classes are folders of folders.
std::vector<Path> inputs_of(const Task& task) {
  std::vector<Path> inputs;
  for (const auto& input : task.inputs) {
    std::error_code ignored;
    const auto images = is_directory(input, ignored) ? images_below(input) : std::vector<Path>{};
    if (images.empty()) inputs.push_back(input);
    inputs.insert(inputs.end(), images.begin(), images.end());
  }
  return inputs;
}

class ClassifyRunner : public Runner {
 public:
  explicit ClassifyRunner(Team& team) : team_(team), writer_(team, "classify") {}

  std::shared_future<Outcome> run(const Task& task, Progress& progress) override {
    return writer_.write(task, [&](engine::Result& file, Timers& timers) {
      timers.begin_stage("startup");
      if (!cnn_) cnn_.emplace(device_.emplace(team_.placement()));
      const Index memory_bytes = team_.memory_budget_bytes(task.parameters);
      const io::ImageSet set(team_.is_first() ? inputs_of(task) : task.inputs, team_);
      Batcher batcher(task, set, io::read_classifier(model_path(task)), *device_, *cnn_, memory_bytes);

      timers.begin_stage("classify");
      const auto shape = batcher.classifier.network.shape;
      const auto report = stream_images(set, set.share(team_.rank(), team_.size()),
                                        {team_, timers, progress, "classify", device_->threads(), memory_bytes / 4},
                                        [&](Index image, const Image& decoded) {
                                          const auto picture = square_picture(decoded, shape.side, shape.depth);
                                          return [&, image, picture, texture = nn::texture_of(picture, shape)] {
                                            batcher.add(image, picture, texture, timers);
                                          };
                                        });
      batcher.flush(timers);
      team_.max(std::span(&batcher.network_seconds, 1));
      auto summary = record_images(file, set, report);
      summary.update(batcher.record(file, team_));
      const auto& score = task.parameters.get<std::string>("score");
      summary.update({{"score", score}, {"network_seconds", batcher.network_seconds}});
      summary.update(machine_fields(*device_, team_));
      if (const auto keep = task.parameters.find<double>("keep_known"))
        add_warnings(summary, calibration_warnings(batcher.classifier, *keep));
      if (!task.parameters.get<bool>("truth")) return summary;
      summary.update(batcher.tally.record(file, team_, std::ssize(batcher.classifier.classes), score));
      if (summary["known_images"] == 0)
        summary["warnings"].push_back("--truth: no image is in a folder with the name of a class");
      return summary;
    });
  }

 private:
  Team& team_;
  std::optional<engine::Device> device_;
  std::optional<nn::Cnn> cnn_;
  io::ResultWriter writer_;
};

std::string describe_classify(const Json& summary) {
  return fmt::format("Rejected {} of {} images as unknown, by {}\n{}", summary.at("rejected").get<Index>(),
                     summary.at("images").get<Index>(), summary.at("score").get<std::string>(),
                     summary.contains("scores") ? describe_open_set(summary) : "");
}

}  // namespace

Job classify_job() {
  return {.name = "classify",
          .help = "Classify images, and reject those of classes that the network has not seen",
          .input_names = {"IMAGES"},
          .last_input_repeats = true,
          .parameters = classify_parameters(),
          .figures = {"rejected", "accuracy", "auroc", "known_kept", "unknown_rejected", "network_seconds"},
          .files_read =
              [](const Task& task) {
                auto files = io::image_set_files(inputs_of(task));
                files.push_back(model_path(task));
                return files;
              },
          .files_written = [](const Task& task) { return std::vector{task.output}; },
          .check = [](const Task& task) { io::read_classifier(model_path(task)); },
          .make_runner = [](Team& team) { return std::make_unique<ClassifyRunner>(team); },
          .describe = describe_classify};
}

}  // namespace tessera
