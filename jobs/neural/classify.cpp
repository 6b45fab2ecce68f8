#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "io/networks/model_file.hpp"
#include "io/result/result_file.hpp"
#include "jobs/class_folders.hpp"
#include "jobs/image_stream.hpp"
#include "jobs/named_files.hpp"
#include "jobs/neural/open_set_tally.hpp"
#include "jobs/neural/pictures.hpp"
#include "jobs/summary_fields.hpp"
#include "nn/cnn.hpp"
#include "team/team.hpp"

namespace tessera {
namespace {

std::vector<Parameter> classify_parameters() {
  using enum Parameter::Kind;
  return with_common_parameters(
      {{.name = "model", .kind = text, .help = "What classify-train wrote", .takes_file = true},
       {.name = "score",
        .kind = word,
        .fallback = "distance",
        .help = "How an image of an unknown class is told",
        .words = {nn::score_names.begin(), nn::score_names.end()}},
       {.name = "passes",
        .kind = integer,
        .fallback = std::to_string(nn::usual_passes),
        .help = "Runs of the last layer with dropout",
        .least = 1,
        .most = 10'000},
       {.name = "keep_known",
        .kind = real,
        .help = "Set the thresholds anew, to keep this share of the model's held-out images",
        .least = 0,
        .most = 1},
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

/// The class that has the name of the image's folder, or -1.
Index true_class(const Path& image, const std::vector<std::string>& classes) {
  const auto found = std::ranges::find(classes, absolute(image).lexically_normal().parent_path().filename().string());
  return found == classes.end() ? -1 : found - classes.begin();
}

/// One rank's way from pictures to rows.
class Batcher {
 public:
  Batcher(const Task& task, const io::ImageSet& set, nn::Classifier classifier, engine::Device& device, nn::Cnn& cnn,
          Index memory_bytes)
      : classifier(std::move(classifier)),
        set_(set),
        device_(device),
        cnn_(cnn),
        memory_bytes_(memory_bytes),
        has_truth_(task.parameters.get<bool>("truth")),
        score_(static_cast<nn::Score>(std::ranges::find(nn::score_names, task.parameters.get<std::string>("score")) -
                                      nn::score_names.begin())),
        judge_(this->classifier, task.parameters.get<Index>("passes"), task.parameters.get<Index>("seed")),
        rows_(set.size() * width()) {
    if (const auto keep = task.parameters.find<double>("keep_known"))
      this->classifier.thresholds = find_thresholds(this->classifier, *keep);
    weights_.upload(device, cnn.pack(this->classifier.network));
  }

  void add(Index image, const std::vector<std::uint8_t>& picture, Timers& timers) {
    images_.push_back(image);
    pixels_.insert(pixels_.end(), picture.begin(), picture.end());
    const Index ideal = engine::Device::is_gpu() ? 1024 : Index{64} * device_.threads();
    if (std::ssize(images_) >= ideal || std::ssize(pixels_) > memory_bytes_ / 8) flush(timers);
  }

  void flush(Timers& timers) {
    const Timers::Busy busy(timers, Activity::compute);
    const Stopwatch network;
    device_.upload(nn::at_least(on_device_, std::ssize(pixels_)), pixels_.data(), std::ssize(pixels_));
    const auto hidden = cnn_.hidden(weights_.data(), on_device_.data(), std::ssize(images_),
                                    (engine::Device::is_gpu() ? device_.spare_bytes() : memory_bytes_) / 2);
    network_seconds += network.seconds();
    const auto verdicts = judge_.judge(hidden, device_.threads());
    for (std::size_t i = 0; i < verdicts.size(); ++i) {
      const auto& verdict = verdicts[i];
      double* const row = &rows_[images_[i] * width()];
      row[one_based_class] = static_cast<double>(verdict.predicted(score_) + 1);
      row[is_known] = verdict.is_known(score_, classifier.thresholds) ? 1 : 0;
      row[known_score] = verdict.known_score(score_);
      std::ranges::copy(verdict.probabilities, row + probabilities);
      if (has_truth_) tally.add(verdict, classifier.thresholds, true_class(set_.name(images_[i]), classifier.classes));
    }
    images_.clear();
    pixels_.clear();
  }

  /// Collective. Adds the datasets, and returns the summary's `classes` and `rejected`.
  Json record(io::ResultFile& file, Team& team) {
    team.sum(std::span(rows_));
    std::vector<Index> predicted;
    std::vector<Index> labels;
    std::vector<float> scores;
    std::vector<float> all;
    for (auto row = rows_.begin(); row != rows_.end(); row += width()) {
      const bool was_read = predicted.emplace_back(static_cast<Index>(row[one_based_class]) - 1) >= 0;
      if (!was_read) std::fill(row + known_score, row + width(), NAN);
      labels.push_back(row[is_known] == 1 ? predicted.back() : -1);
      scores.push_back(static_cast<float>(row[known_score]));
      all.insert(all.end(), row + probabilities, row + width());
    }
    const io::Dimension image{"images", set_.size()};
    const auto classes = file.add_names("classes", classifier.classes, "name of the class");
    file.add({"probability", {image, classes}, "softmax with no dropout"}, all);
    file.add({"predicted", {image}, "index into /classes of the best known class; -1 for a skipped image", ""},
             predicted);
    file.add({"known_score", {image}, "higher is more surely of a known class"}, scores);
    file.add({"label", {image}, "as /predicted, or -1 if the image is rejected", ""}, labels);
    std::map<Index, Index> counts;
    for (const Index label : labels) ++counts[label];
    Json fields{{"rejected", counts[-1] - std::ranges::count(predicted, -1)}};
    for (Index label = 0; const auto& name : classifier.classes)
      fields["classes"].push_back({{"name", name}, {"images", counts[label++]}});
    return fields;
  }

  nn::Classifier classifier;
  OpenSetTally tally;
  double network_seconds = 0;

 private:
  /// The columns of a row, which stays zero on the ranks that do not own its image.
  enum : Index { one_based_class, is_known, known_score, probabilities };
  [[nodiscard]] Index width() const { return probabilities + std::ssize(classifier.classes); }

  const io::ImageSet& set_;
  engine::Device& device_;
  nn::Cnn& cnn_;
  Index memory_bytes_;
  bool has_truth_;
  nn::Score score_;
  nn::Judge judge_;
  std::vector<double> rows_;
  std::vector<Index> images_;
  std::vector<std::uint8_t> pixels_;
  engine::Buffer<float> weights_{"nn::weights"};
  engine::Buffer<std::uint8_t> on_device_{"nn::pictures"};
};

class ClassifyRunner : public Runner {
 public:
  explicit ClassifyRunner(Team& team) : team_(team), writer_(team, "classify") {}

  std::shared_future<Outcome> run(const Task& task, Progress& progress) override {
    return writer_.write(task, [&](io::ResultFile& file, Timers& timers) {
      timers.begin_stage("startup");
      if (!cnn_) cnn_.emplace(device_.emplace(team_.placement()));
      const Index memory_bytes = team_.memory_budget_bytes(task.parameters);
      const io::ImageSet set(team_.is_first() ? inputs_of(task) : task.inputs, team_);
      Batcher batcher(task, set, io::read_classifier(model_path(task)), *device_, *cnn_, memory_bytes);

      timers.begin_stage("classify");
      const Index side = batcher.classifier.network.shape.side;
      const auto report = stream_images(set, set.share(team_.rank(), team_.size()),
                                        {team_, timers, progress, "classify", device_->threads(), memory_bytes / 4},
                                        [&](Index image, const Image& decoded) {
                                          return [&, image, picture = square_picture(decoded, side)] {
                                            batcher.add(image, picture, timers);
                                          };
                                        });
      batcher.flush(timers);
      team_.max(std::span(&batcher.network_seconds, 1));
      auto summary = record_images(file, set, report);
      summary.update(batcher.record(file, team_));
      const auto& score = task.parameters.get<std::string>("score");
      summary.update({{"score", score},

                      {"network_seconds", batcher.network_seconds}});
      summary.update(machine_fields(*device_, team_));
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

std::string describe(const Json& summary) {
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
          .describe = describe};
}

}  // namespace tessera
