#include <fmt/core.h>

#include "base/wording.hpp"
#include "jobs/detect/detection_table.hpp"
#include "jobs/detect/inputs.hpp"
#include "jobs/detect/models.hpp"
#include "jobs/presentations.hpp"
#include "jobs/summary_fields.hpp"

namespace tessera::detect {
namespace {

struct DetectOptions : SearchOptions {
  bool parts = false;
  bool regress_boxes = false;

  void declare(Fields& fields) {
    declare_model(fields);
    declare_detection(fields);
    fields.add("prefilter_threshold", prefilter_threshold,
               "A hypothesis is pruned unless the pre-filter scores it higher. Default: the stored one of each class",
               {.min = -1e30, .max = 1e30});
    fields.add("parts", parts, "Store the boxes of the parts too");
    fields.add("regress_boxes", regress_boxes, "Move each box as the places of its parts suggest");
    declare_rest(fields);
  }
};

Schema detect_schema() {
  return images_and_classes() + detection_schema() + accuracy_schema() +
         Schema{dimension("extent", "side of an image"),
                {"image_size", {"images", "extent"}, "size, upright; 0 if skipped", "pixel"},
                {"pruned", {"classes"}, "share of the hypotheses that the pre-filter rejected"},
                {"coco/image_id", {"images"}, "id in the annotations, as JSON; may be empty", ""},
                {"coco/category_id", {"classes"}, "id in the annotations, as JSON; may be empty", ""}};
}

/// Of the flags that a model cannot follow.
std::vector<std::string> warnings_for(const DetectOptions& options, std::span<const dpm::Target> targets) {
  std::vector<std::string> warnings;
  for (const auto& [model, threshold, prefilter] : targets) {
    if (!prefilter && !options.prefilter.empty())
      warnings.push_back(fmt::format("'{}' is no mixture of roots with parts, so it is not pruned", model.name));
    if (options.regress_boxes && model.box_regressions.empty())
      warnings.push_back(fmt::format("'{}' has no box regression, so its boxes are not moved", model.name));
  }
  return warnings;
}

/// Collective. Adds what was pruned, and returns the summary's figures of the classes.
Json record_classes(Run& run, dpm::Detector& detector, std::span<Index> counts) {
  const auto tallies = dpm::pool_tallies(run.context.team(), detector);
  run.context.team().sum(counts);
  auto classes = Json::array();
  dpm::PruningTally all{.survivors = {0}};
  Index detections = 0;
  std::vector<double> pruned;
  for (std::size_t i = 0; i < tallies.size(); ++i) {
    classes.push_back({{"name", detector.targets()[i].model.name},
                       {"threshold", detector.targets()[i].threshold},
                       {"detections", counts[i]},
                       {"hypotheses", tallies[i].hypotheses},
                       {"pruned", pruned.emplace_back(tallies[i].pruned())}});
    detections += counts[i];
    all.hypotheses += tallies[i].hypotheses;
    all.survivors.front() += tallies[i].survivors.front();
  }
  run.result.add("pruned", pruned);
  return {{"detections", detections}, {"hypotheses", all.hypotheses}, {"pruned", all.pruned()}, {"classes", classes}};
}

/// Collective.
void record_accuracy(Run& run, const Annotated& annotated, std::span<const learn::Matches> matches, Json& summary) {
  if (!std::ranges::all_of(annotated.image_ids, &std::string::empty)) {
    run.result.add("coco/image_id", annotated.image_ids);
    run.result.add("coco/category_id", annotated.category_ids);
  }
  std::vector<learn::PrecisionRecall> accuracy;
  std::vector<double> average_precisions;
  for (auto& figures : summary["classes"]) {
    const auto& own = accuracy.emplace_back(matches[accuracy.size()].pooled(run.context.team()));
    figures.update({{"objects", own.objects},
                    {"true_positives", own.true_positives()},
                    {"false_positives", own.false_positives()},
                    {"precision", own.precision()},
                    {"recall", own.recall()},
                    {"ap", average_precisions.emplace_back(own.average_precision())}});
  }
  add_accuracy(run.result, accuracy);
  summary.update({{"annotated_images", annotated.images}, {"mean_ap", learn::mean_of_known(average_precisions)}});
}

Json run_detect(Run& run, const DetectOptions& options) {
  auto& context = run.context;
  const io::ImageSet set(run.task.inputs, context.team());
  const auto list_memory = draw_list(context.budget(), set);
  ImageSource images(set, deal_images(context.team(), set));
  const dpm::ScanMemory memory(context);
  auto settings = memory.settings(options.precision);
  settings.traces_parts = options.parts || options.regress_boxes;
  auto& detector = context.kept<KeptDetector>().get(context, options, settings);
  const auto& targets = detector.targets();
  const auto annotated = read_annotations(context.team(), options.annotations, set, images.own, targets);

  context.timers().begin_stage("detect");
  const Stopwatch detecting;
  add_classes(run.result, targets);
  DetectionTable table(run.result, set, targets, options.parts, annotated.images > 0);
  std::vector<Index> counts(targets.size());
  std::vector<learn::Matches> matches(targets.size());
  std::vector<Index> sizes(2 * set.size());
  const auto source = passes_over(images, context.threads())(images.own, "detect");
  dpm::for_each_scan(context, source, detector, [&](Index image, const dpm::Scan& scan) {
    sizes[2 * image] = scan.size.columns;
    sizes[2 * image + 1] = scan.size.rows;
    const auto rankings = dpm::rank_candidates(targets, scan);
    for (std::size_t i = 0; i < targets.size(); ++i) {
      auto detections = rankings[i].suppress(options.overlap);
      if (options.regress_boxes && !targets[i].model.box_regressions.empty())
        detections = dpm::regress_boxes(targets[i].model, scan, detections, options.overlap);
      std::vector<learn::Verdict> verdicts;
      if (annotated.truth.contains(image))
        verdicts = dpm::match_detections(scan, detections, annotated.truth.at(image)[i], matches[i]);
      table.append(image, scan, detections, verdicts);
      counts[i] += std::ssize(detections);
    }
  });
  const double rate = static_cast<double>(set.size() - images.skipped.count()) / detecting.seconds();

  context.timers().begin_stage("finish");
  auto summary = record_search(run, images, options.precision, warnings_for(options, targets));
  add_warnings(summary, annotated.warnings);
  summary["images_per_second"] = rate;
  context.team().sum(std::span(sizes));
  run.result.add("extent", std::vector<std::string>{"width", "height"});
  run.result.add("image_size", sizes);
  summary.update(record_classes(run, detector, counts));
  if (annotated.images > 0) record_accuracy(run, annotated, matches, summary);
  return summary;
}

std::string describe_detect(const Json& summary) {
  auto text =
      fmt::format("{} in {}, {} images a second on {}\n", counted(summary.at("detections").get<Index>(), "detection"),
                  counted(summary.at("images").get<Index>() - failed_items(summary), "image"),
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

}  // namespace
}  // namespace tessera::detect

namespace tessera {

Job detect_job() {
  using detect::DetectOptions;
  return declare<DetectOptions>({
      .name = "detect",
      .group = "Detection",
      .help = "Find objects in images with deformable part models",
      .input_names = {"IMAGES"},
      .last_input_repeats = true,
      .figures = {"detections", "pruned", "mean_ap", "images_per_second", "seconds.detect"},
      .schema = detect::detect_schema,
      .presentation = detect_presentation,
      .files_read = [](const Task& task, const DetectOptions& options) { return options.files_read(task); },
      .check = [](const Task&, const DetectOptions& options) { options.check("detect"); },
      .run = detect::run_detect,
      .describe = detect::describe_detect,
  });
}

}  // namespace tessera
