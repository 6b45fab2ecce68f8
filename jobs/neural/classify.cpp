#include <fmt/core.h>

#include <cmath>

#include "io/networks/model_file.hpp"
#include "jobs/image_source.hpp"
#include "jobs/named_files.hpp"
#include "jobs/neural/training.hpp"
#include "jobs/presentations.hpp"
#include "jobs/summary_fields.hpp"
#include "nn/calibration.hpp"
#include "nn/image_classifier.hpp"
#include "nn/open_set_tally.hpp"

namespace tessera {
namespace {

struct ClassifyOptions {
  Path model;
  nn::Score score = nn::Score::distance;
  Index passes = nn::default_passes;
  std::optional<double> keep_known;
  bool truth = false;

  void declare(Fields& fields) {
    fields.add("model", model, "What classify-train wrote");
    fields.choice("score", score, "How an image of an unknown class is told", {.words = words_of(nn::score_names)});
    fields.add("passes", passes, "Runs of the last layer with dropout", {.min = 1, .max = 10'000});
    fields.add("keep_known", keep_known, "Set the thresholds anew, to keep this share of the images of known classes",
               {.min = 0, .max = 1});
    fields.add("truth", truth, "Take each image's folder as its class, and give accuracy and AUROC");
  }
};

Schema classify_schema() {
  const auto class_column = [](const char* name, const char* long_name) {
    return Dataset{name, {"images"}, long_name, "", Role::none, SampleType::int64, "", "classes"};
  };
  return {table_rows("images", "path of the image", "labels"),
          dimension("classes", "name of the class"),
          {"probability", {"images", "classes"}, "softmax with no dropout"},
          class_column("predicted", "index into /classes of the best known class; -1 for a skipped image"),
          {"known_score", {"images"}, "higher is more surely of a known class"},
          class_column("label", "as /predicted, or -1 if the image is rejected"),
          dimension("true_class", "index into /classes; the last is unknown"),
          dimension("given_class", "index into /classes; the last is rejected"),
          {"confusion", {"true_class", "given_class"}, "images"}};
}

/// The model of the last task, which is read again only if it has changed.
nn::ImageClassifier& classifier_of(Run& run, const ClassifyOptions& options) {
  const auto path = required_model(options.model);
  auto& classifier = run.context.kept<nn::ImageClassifier>();
  const std::tuple wanted{versions_of({path}), options.passes, run.common.seed};
  if (auto& loaded = run.context.kept<std::remove_const_t<decltype(wanted)>>(); loaded != wanted) {
    loaded = {};
    classifier.load(io::read_classifier(path), options.passes, run.common.seed);
    loaded = wanted;
  }
  return classifier;
}

void check_classify(const Task& /*task*/, const ClassifyOptions& options) {
  // Reading the model takes longer than a task of a few images.
  thread_local FileVersions last_checked;
  const auto path = required_model(options.model);
  if (auto versions = versions_of({path}); versions != last_checked) {
    io::read_classifier(path);
    last_checked = std::move(versions);
  }
}

/// How all four scores fare, where each image's folder names its class.
class TrueClasses {
 public:
  TrueClasses(const std::vector<std::string>& classes, Index images, engine::Budget& budget)
      : classes_(classes),
        side_(std::ssize(classes) + 1),
        memory_(budget.take(engine::Pool::host,
                            std::ssize(nn::score_names) * images * nn::OpenSetTally::bytes_per_image +
                                2 * bytes_of<Index>(side_ * side_),
                            "--truth")),
        confusion_(side_ * side_) {
    for (std::size_t i = 0; i < nn::score_names.size(); ++i) tallies_.emplace_back(static_cast<nn::Score>(i));
  }

  void add(const Path& image, const nn::Prediction& prediction, std::span<const nn::Measures> thresholds, Index label) {
    const auto folder = absolute(image).lexically_normal().parent_path().filename().string();
    const Index truth = std::ranges::find(classes_, folder) - classes_.begin();
    for (auto& tally : tallies_) tally.add(prediction, thresholds, truth == side_ - 1 ? -1 : truth);
    ++confusion_[truth * side_ + (label < 0 ? side_ - 1 : label)];
  }

  /// Collective. Adds /confusion, and the summary's `scores`, with the figures of the `chosen` one beside them.
  void record(Run& run, nn::Score chosen, Json& summary) {
    for (std::size_t i = 0; i < tallies_.size(); ++i) {
      auto& tally = tallies_[i];
      tally.pool(run.context.team());
      summary["scores"][nn::score_names[i]] = {{"accuracy", tally.accuracy()},
                                               {"auroc", nn::area_under_roc(tally.known, tally.unknown)},
                                               {"known_kept", tally.known_kept()},
                                               {"unknown_rejected", tally.unknown_rejected()}};
    }
    const Json figures = summary["scores"][nn::score_names.at(static_cast<int>(chosen))];
    summary.update(figures);
    summary.update({{"known_images", tallies_[0].known.size()}, {"unknown_images", tallies_[0].unknown.size()}});
    if (tallies_[0].known.empty())
      summary["warnings"].push_back("--truth: no image is in a folder with the name of a class");
    run.context.team().sum(std::span(confusion_));
    run.result.add_counting_dimension("true_class", side_);
    run.result.add_counting_dimension("given_class", side_);
    run.result.add("confusion", confusion_);
  }

 private:
  const std::vector<std::string>& classes_;
  Index side_;
  engine::Lease memory_;
  std::vector<Index> confusion_;
  std::vector<nn::OpenSetTally> tallies_;
};

Json run_classify(Run& run, const ClassifyOptions& options) {
  auto& team = run.context.team();
  auto& budget = run.context.budget();
  auto& classifier = classifier_of(run, options);
  const auto& model = classifier.model();
  const auto thresholds = options.keep_known ? nn::find_thresholds(model, *options.keep_known) : model.thresholds;
  const io::ImageSet set(run.task.inputs, team, io::Folders::any_depth);
  const auto list_memory = draw_list(budget, set);
  std::optional<TrueClasses> truth;
  if (options.truth) truth.emplace(model.classes, set.size(), budget);
  const auto network_memory = classifier.take_memory(budget);

  run.context.timers().begin_stage("classify");
  ImageSource images(set, deal_images(team, set));
  auto source =
      images.prepared("classify", [&](Index /*number*/, const Image& image) { return classifier.input_of(image); });
  source.blank = [](Index /*number*/) { return nn::CnnInput(); };
  // An input is copied to the device.
  source.load = [](const nn::CnnInput& input) {
    return engine::Load{input.pixels.empty() ? 0 : 1, 2 * std::ssize(input.pixels)};
  };
  run.result.add("classes", model.classes);
  auto table = run.result.add_table(run.result.table_spec("images"));
  std::vector<Index> counts(model.classes.size() + 1);  // the rejected images, then those of each class
  double network_seconds = 0;
  engine::stream(run.context, source, {.count = classifier.best_batch()}, [&](engine::Batch<nn::CnnInput>& batch) {
    std::vector<nn::CnnInput> inputs;
    std::vector<bool> was_read;
    for (auto& [number, input] : batch) {
      was_read.push_back(!input.pixels.empty());
      if (was_read.back()) inputs.push_back(std::move(input));
    }
    const auto predictions = classifier.classify(inputs, network_seconds);
    for (std::size_t i = 0, next = 0; i < batch.size(); ++i) {
      const Index number = batch[i].number;
      if (!was_read[i]) {
        const std::array<Index, 1> none = {-1};
        table.append(number, std::vector(model.classes.size(), NAN), none, std::array{NAN}, none);
        continue;
      }
      const auto& prediction = predictions[next++];
      const Index predicted = prediction.predicted(options.score);
      const Index label = prediction.is_known(options.score, thresholds) ? predicted : -1;
      table.append(number, prediction.probabilities, std::array{predicted},
                   std::array{prediction.known_score(options.score)}, std::array{label});
      ++counts[label + 1];
      if (truth) truth->add(set.name(number), prediction, thresholds, label);
    }
  });

  team.sum(std::span(counts));
  team.max(std::span(&network_seconds, 1));
  auto summary = images.record(run.result, team);
  summary["rejected"] = counts[0];
  for (Index label = 0; const auto& name : model.classes)
    summary["classes"].push_back({{"name", name}, {"images", counts[++label]}});
  summary.update(
      {{"score", nn::score_names.at(static_cast<int>(options.score))}, {"network_seconds", network_seconds}});
  if (options.keep_known) warn_of_calibration(std::ssize(model.held_out), *options.keep_known, summary);
  if (truth) truth->record(run, options.score, summary);
  return summary;
}

std::string describe_classify(const Json& summary) {
  auto text = fmt::format("Rejected {} of {} images as unknown, by {}\n", summary.at("rejected").get<Index>(),
                          summary.at("images").get<Index>(), summary.at("score").get<std::string>());
  if (!summary.contains("scores")) return text;
  text +=
      fmt::format("On {} known and {} unknown images:\n  score     accuracy     AUROC  known kept  unknown rejected\n",
                  summary.at("known_images").get<Index>(), summary.at("unknown_images").get<Index>());
  for (const auto& [name, figures] : summary.at("scores").items()) {
    text += fmt::format("  {:<9}{:>9.3f}{:>10.3f}{:>12.3f}{:>18.3f}\n", name, figure_of(figures, "accuracy"),
                        figure_of(figures, "auroc"), figure_of(figures, "known_kept"),
                        figure_of(figures, "unknown_rejected"));
  }
  return text;
}

}  // namespace

Job classify_job() {
  return declare<ClassifyOptions>({
      .name = "classify",
      .group = "Networks",
      .help = "Classify images, and reject those of classes that the network has not seen",
      .input_names = {"IMAGES"},
      .last_input_repeats = true,
      .figures = {"rejected", "accuracy", "auroc", "known_kept", "unknown_rejected", "network_seconds"},
      .schema = classify_schema,
      .presentation = classify_presentation,
      .files_read =
          [](const Task& task, const ClassifyOptions& options) {
            auto files = io::image_set_files(task.inputs, io::Folders::any_depth);
            files.push_back(required_model(options.model));
            return files;
          },
      .check = check_classify,
      .run = run_classify,
      .describe = describe_classify,
  });
}

}  // namespace tessera
