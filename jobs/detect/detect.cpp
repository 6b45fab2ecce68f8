#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "jobs/detect/detection_table.hpp"
#include "jobs/detect/evaluation.hpp"
#include "jobs/detect/parameters.hpp"
#include "jobs/detect/search.hpp"
#include "jobs/old_runner.hpp"
#include "jobs/summary_fields.hpp"
#include "team/team.hpp"

namespace tessera::detect {
namespace {

/// Turns the scans of one rank into rows of the result, and keeps count.
class Recorder {
 public:
  Recorder(engine::Result& file, const Parameters& parameters, const io::ImageSet& images,
           std::span<const dpm::Target> targets, const Truth* truth)
      : targets_(targets),
        truth_(truth),
        overlap_(parameters.get<double>("overlap")),
        regresses_(parameters.get<bool>("regress_boxes")),
        classes_(file.add_names("classes", class_names(targets), "class of a model")),
        table_(file, images, targets, parameters.get<bool>("parts"), truth != nullptr),
        counts_(targets.size()),
        judged_(targets.size()),
        sizes_(2 * images.size()) {}

  void record(Index image, const dpm::Scan& scan) {
    sizes_[2 * image] = scan.size.columns;
    sizes_[2 * image + 1] = scan.size.rows;
    const auto rankings = dpm::rank_candidates(targets_, scan);
    for (std::size_t i = 0; i < targets_.size(); ++i) {
      const auto& model = targets_[i].model;
      auto detections = rankings[i].suppress(overlap_);
      if (regresses_ && !model.box_regressions.empty())
        detections = dpm::regress_boxes(model, scan, detections, overlap_);
      std::vector<learn::Verdict> verdicts;
      if (truth_ != nullptr && truth_->has(image))
        verdicts = judged_[i].add(scan, detections, truth_->objects(image, model));
      table_.append(image, scan, detections, verdicts);
      counts_[i] += std::ssize(detections);
    }
  }

  /// Collective. Adds the figures of the classes, and returns them for the summary.
  Json finish(engine::Result& file, Team& team, std::span<const dpm::PruningTally> tallies) {
    team.sum(std::span(sizes_));
    const auto extent = file.add_names("extent", {"width", "height"}, "side of an image");
    file.add({"image_size", {{"images", std::ssize(sizes_) / 2}, extent}, "size, upright; 0 if skipped", "pixel"},
             sizes_);
    if (truth_ != nullptr) truth_->add_coco_ids(file);
    team.sum(std::span(counts_));
    auto classes = Json::array();
    dpm::PruningTally all{.survivors = {0}};
    Index detections = 0;
    std::vector<double> pruned;
    for (std::size_t i = 0; i < targets_.size(); ++i) {
      classes.push_back({{"name", targets_[i].model.name},
                         {"threshold", targets_[i].threshold},
                         {"detections", counts_[i]},
                         {"hypotheses", tallies[i].hypotheses},
                         {"pruned", pruned.emplace_back(pruned_share(tallies[i]))}});
      detections += counts_[i];
      all.hypotheses += tallies[i].hypotheses;
      all.survivors.front() += tallies[i].survivors.front();
    }
    file.add({"pruned", {classes_}, "share of the hypotheses that the pre-filter rejected"}, pruned);
    Json summary{{"detections", detections}, {"hypotheses", all.hypotheses}, {"pruned", pruned_share(all)}};
    if (truth_ != nullptr) summary.update(evaluate(file, team, classes));
    summary["classes"] = classes;
    return summary;
  }

 private:
  Json evaluate(engine::Result& file, Team& team, Json& classes) const {
    const auto accuracy = pool_judgements(team, judged_);
    add_accuracy(file, classes_, accuracy);
    std::vector<double> average_precisions;
    for (auto figures = classes.begin(); const auto& own : accuracy) {
      figures++->update({{"objects", own.objects},
                         {"true_positives", own.true_positives()},
                         {"false_positives", own.false_positives()},
                         {"precision", own.precision()},
                         {"recall", own.recall()},
                         {"ap", average_precisions.emplace_back(own.average_precision())}});
    }
    return {{"annotated_images", truth_->annotated_images()}, {"mean_ap", mean_of_known(average_precisions)}};
  }

  std::span<const dpm::Target> targets_;
  const Truth* truth_;
  double overlap_;
  bool regresses_;
  Dimension classes_;
  DetectionTable table_;
  std::vector<Index> counts_;
  std::vector<Judged> judged_;
  std::vector<Index> sizes_;  ///< (image; width, height)
};

/// Applies --prefilter-threshold, and returns warnings of flags that a model cannot follow.
std::vector<std::string> adapt_targets(const Task& task, std::span<dpm::Target> targets) {
  const auto& parameters = task.parameters;
  std::vector<std::string> warnings;
  for (auto& [model, threshold, prefilter] : targets) {
    if (prefilter) {
      prefilter->threshold =
          static_cast<float>(parameters.find<double>("prefilter_threshold").value_or(prefilter->threshold));
    } else if (!file_in(task, "prefilter").empty()) {
      warnings.push_back(fmt::format("'{}' is no mixture of roots with parts, so it is not pruned", model.name));
    }
    if (parameters.get<bool>("regress_boxes") && model.box_regressions.empty()) {
      warnings.push_back(fmt::format("'{}' has no box regression, so its boxes are not moved", model.name));
    }
  }
  return warnings;
}

class DetectRunner : public Runner {
 public:
  explicit DetectRunner(Team& team) : team_(team), tools_(team), writer_(team, "detect") {}

  std::shared_future<Outcome> run(const Task& task, Progress& progress) override {
    return writer_.write(task, [&](engine::Result& file, Timers& timers) {
      const auto& parameters = task.parameters;
      timers.begin_stage("startup");
      auto targets = tools_.targets(task);
      auto warnings = adapt_targets(task, targets);
      const io::ImageSet images(task.inputs, team_);
      const auto own = images.share(team_.rank(), team_.size());
      std::optional<Truth> truth;
      if (const auto path = file_in(task, "annotations"); !path.empty()) {
        std::ranges::copy(truth.emplace(path, images, own, targets, team_).warnings(), std::back_inserter(warnings));
      }
      const Search search{images, team_, timers, progress, tools_.device(), team_.memory_budget_bytes(parameters)};
      auto settings = search.settings(parameters);
      settings.traces_parts = parameters.get<bool>("parts") || parameters.get<bool>("regress_boxes");
      auto& detector = tools_.detector(std::move(targets), settings);

      timers.begin_stage("detect");
      const Stopwatch detecting;
      Recorder recorder(file, parameters, images, detector.targets(), truth ? &*truth : nullptr);
      const auto report = search.for_each_scan(
          own, "detect", detector, [&](Index image, const dpm::Scan& scan) { recorder.record(image, scan); });
      const double rate = static_cast<double>(images.size() - report.skipped.count()) / detecting.seconds();

      timers.begin_stage("finish");
      auto summary = record_images(file, images, report);
      add_warnings(summary, warnings);
      summary["images_per_second"] = rate;
      summary.update(recorder.finish(file, team_, pool_tallies(team_, detector)));
      summary.update(search.machine_fields(parameters, team_));
      return summary;
    });
  }

 private:
  Team& team_;
  SearchTools tools_;
  io::ResultWriter writer_;
};

std::string describe_detect(const Json& summary) {
  auto text =
      fmt::format("{} detection(s) in {} image(s), {} images a second on {}\n", summary.at("detections").get<Index>(),
                  summary.at("images").get<Index>() - failed_items(summary),
                  figure_text(summary, "images_per_second", 1), summary.at("device").get<std::string>());
  const bool evaluated = summary.contains("mean_ap");
  const auto add_row = [&](const std::array<std::string, 8>& cells) {
    text += fmt::format("{:<22}{:>10}{:>11}{:>10}", cells[0], cells[1], cells[2], cells[3]);
    text += evaluated ? fmt::format("{:>9}{:>11}{:>8}{:>8}\n", cells[4], cells[5], cells[6], cells[7]) : "\n";
  };
  add_row({"class", "threshold", "detections", "pruned %", "objects", "precision", "recall", "AP"});
  for (const auto& own : summary.at("classes")) {
    add_row({own.at("name").get<std::string>(), figure_text(own, "threshold", 2), figure_text(own, "detections", 0),
             figure_text(own, "pruned", 2, 100), figure_text(own, "objects", 0), figure_text(own, "precision", 3),
             figure_text(own, "recall", 3), figure_text(own, "ap", 4)});
  }
  return evaluated ? text + fmt::format("Mean AP: {}\n", figure_text(summary, "mean_ap", 4)) : text;
}

void check(const Task& task) {
  if (task.parameters.find<double>("prefilter_threshold") && file_in(task, "prefilter").empty()) {
    throw InputError("--prefilter-threshold needs --prefilter");
  }
}

}  // namespace
}  // namespace tessera::detect

namespace tessera {

Job detect_job() {
  Job job;
  job.name = "detect";
  job.help = "Find objects in images with deformable part models";
  job.parameters = detect::detect_parameters();
  job.figures = {"detections", "pruned", "mean_ap", "images_per_second", "seconds.detect"};
  job.check = detect::check;
  job.make_runner = [](Team& team) { return std::make_unique<detect::DetectRunner>(team); };
  job.describe = detect::describe_detect;
  return detect::on_images_and_models(std::move(job), {"model"});
}

}  // namespace tessera
