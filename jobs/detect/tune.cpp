#include <fmt/core.h>

#include "base/wording.hpp"
#include "dpm/tuning.hpp"
#include "io/models/prefilter_file.hpp"
#include "jobs/detect/inputs.hpp"
#include "jobs/detect/models.hpp"
#include "jobs/presentations.hpp"
#include "jobs/summary_fields.hpp"

namespace tessera::detect {
namespace {

struct TuneOptions : SearchOptions {
  dpm::TuningSettings tuning;

  void declare(Fields& fields) {
    declare_model(fields);
    declare_detection(fields);
    fields.add(
        "thresholds", tuning.thresholds,
        "The grid of pre-filter thresholds. Default: for each class, 31 about the one that keeps 95% of its objects",
        {.min = -1e30, .max = 1e30});
    fields.add("max_ap_loss", tuning.max_ap_loss, "The most average precision that a class may lose to pruning",
               {.min = 0, .max = 1});
    fields.add("enough_pruned", tuning.enough_pruned,
               "Once this share is pruned, a threshold is raised only while no detection changes. 1: the very fastest",
               {.min = 0, .max = 1});
    declare_rest(fields);
  }
};

void check_tune(const Task& /*task*/, const TuneOptions& options) {
  constexpr std::size_t max_thresholds = 1000;
  options.check("tune", {{"--prefilter", !options.prefilter.empty()}, {"--annotations", !options.annotations.empty()}});
  if (const auto count = options.tuning.thresholds.size(); count > max_thresholds)
    throw InputError(fmt::format("--thresholds has {} values, and the limit is {}", count, max_thresholds));
}

Schema tune_schema() {
  const auto curve = [](const char* name, const char* long_name, const char* title) {
    return Dataset{.name = name,
                   .dimensions = {"classes", "step"},
                   .long_name = long_name,
                   .role = Role::curve,
                   .title = title,
                   .against = "thresholds"};
  };
  return images_and_classes() + io::prefilter_schema() +
         Schema{
             dimension("step", "threshold of the grid"),
             {"thresholds", {"classes", "step"}, "threshold of the pre-filter"},
             curve("average_precision", "average precision by the VOC 2007 rule", "AP against threshold"),
             {"recall", {"classes", "step"}, "recall of all detections"},
             curve("pruned", "share of the hypotheses that the pre-filter rejects", "Share pruned against threshold"),
             {"estimated_seconds", {"classes", "step"}, "estimated time for an image with this class alone", "s"},
             {"unpruned/average_precision", {"classes"}, "average precision by the VOC 2007 rule"},
             {"unpruned/recall", {"classes"}, "recall of all detections"},
             {"unpruned/estimated_seconds", {"classes"}, "estimated time for an image with this class alone", "s"},
             {"objects", {"classes"}, "true objects that are not marked difficult"},
             {"chosen", {"classes"}, "step whose threshold is stored; -1 for none", ""}};
}

/// Sets the pre-filter's threshold.
void store_choice(const dpm::Tuning& tuning, dpm::Target& target, std::vector<std::string>& warnings) {
  constexpr Index few_objects = 20;
  const auto& name = target.model.name;
  if (tuning.objects == 0) {
    warnings.push_back(fmt::format("'{}' has no true objects here, so it keeps its stored threshold", name));
    return;
  }
  target.prefilter->threshold = static_cast<float>(tuning.choice().threshold);
  if (!tuning.chosen) {
    warnings.push_back(
        fmt::format("'{}' loses too much AP at every threshold, so it is not pruned; try lower ones", name));
  } else if (tuning.objects < few_objects) {
    warnings.push_back(fmt::format("the threshold of '{}' rests on {}, and may lose more on other images", name,
                                   counted(tuning.objects, "true object")));
  }
}

void add_grid(engine::Result& result, std::span<const dpm::Tuning> tunings) {
  using Point = dpm::Tuning::Point;
  result.add_counting_dimension("step", std::ssize(tunings.front().grid));
  const auto add = [&](const std::string& name, double Point::*figure) {
    std::vector<double> values;
    std::vector<double> unpruned;
    for (const auto& tuning : tunings) {
      for (const auto& point : tuning.grid) values.push_back(point.*figure);
      unpruned.push_back(tuning.unpruned.*figure);
    }
    result.add(name, values);
    if (figure != &Point::threshold && figure != &Point::pruned) result.add("unpruned/" + name, unpruned);
  };
  add("thresholds", &Point::threshold);
  add("average_precision", &Point::average_precision);
  add("recall", &Point::recall);
  add("pruned", &Point::pruned);
  add("estimated_seconds", &Point::seconds);
  std::vector<Index> objects;
  std::vector<Index> chosen;
  for (const auto& tuning : tunings) {
    objects.push_back(tuning.objects);
    chosen.push_back(tuning.chosen.value_or(-1));
  }
  result.add("objects", objects);
  result.add("chosen", chosen);
}

Json summarise(std::span<const dpm::Target> targets, std::span<const dpm::Tuning> tunings) {
  auto classes = Json::array();
  std::vector<double> unpruned_aps;
  std::vector<double> aps;
  std::vector<double> pruned;
  for (auto target = targets.begin(); const auto& tuning : tunings) {
    const auto& point = tuning.choice();
    classes.push_back({{"name", target->model.name},
                       {"objects", tuning.objects},
                       {"threshold", target->prefilter->threshold},
                       {"unpruned_ap", unpruned_aps.emplace_back(tuning.unpruned.average_precision)},
                       {"ap", aps.emplace_back(point.average_precision)},
                       {"recall", point.recall},
                       {"pruned", pruned.emplace_back(tuning.objects > 0 ? point.pruned : NAN)},
                       {"estimated_speedup", tuning.objects > 0 ? tuning.unpruned.seconds / point.seconds : NAN}});
    ++target;
  }
  return {{"thresholds", tunings.front().grid.size()},
          {"unpruned_mean_ap", learn::mean_of_known(unpruned_aps)},
          {"mean_ap", learn::mean_of_known(aps)},
          {"pruned", learn::mean_of_known(pruned)},
          {"classes", classes}};
}

Json run_tune(Run& run, const TuneOptions& options) {
  auto& context = run.context;
  const io::ImageSet set(run.task.inputs, context.team());
  const auto list_memory = draw_list(context.budget(), set);
  ImageSource images(set, deal_images(context.team(), set));
  const dpm::ScanMemory memory(context);
  auto& kept = context.kept<KeptDetector>();
  auto& detector = kept.get(context, options, dpm::for_survey(memory.settings(options.precision), options.tuning));
  auto targets = detector.targets();
  const auto annotated = read_annotations(context.team(), options.annotations, set, images.own, targets);

  const auto tunings = dpm::tune(context, passes_over(images, context.threads())(images.own, "survey"), detector,
                                 annotated.truth, options.overlap, options.tuning, run.task.scratch_folder());

  auto warnings = kept.warnings;
  std::ranges::copy(annotated.warnings, std::back_inserter(warnings));
  for (std::size_t i = 0; i < targets.size(); ++i) store_choice(tunings[i], targets[i], warnings);
  auto summary = record_search(run, images, options.precision, warnings);
  add_classes(run.result, targets);
  add_grid(run.result, tunings);
  io::add_prefilters(run.result, targets);
  summary["annotated_images"] = annotated.images;
  summary.update(summarise(targets, tunings));
  return summary;
}

std::string describe_tune(const Json& summary) {
  constexpr auto row = "{:<22}{:>8}{:>11}{:>10}{:>13}{:>8}{:>10}\n";
  auto text = fmt::format("{} for each class, from one pass over {}\n",
                          counted(summary.at("thresholds").get<Index>(), "threshold"),
                          counted(summary.at("images").get<Index>() - failed_items(summary), "image"));
  text += fmt::format(row, "class", "objects", "threshold", "pruned %", "unpruned AP", "AP", "speed-up");
  for (const auto& own : summary.at("classes")) {
    text += fmt::format(row, own.at("name").get<std::string>(), figure_text(own, "objects", 0),
                        figure_text(own, "threshold", 4), figure_text(own, "pruned", 2, 100),
                        figure_text(own, "unpruned_ap", 4), figure_text(own, "ap", 4),
                        figure_text(own, "estimated_speedup", 1));
  }
  return text;
}

}  // namespace
}  // namespace tessera::detect

namespace tessera {

Job tune_job() {
  using detect::TuneOptions;
  return declare<TuneOptions>({
      .name = "tune",
      .group = "Detection",
      .help = "Choose each class's pre-filter threshold, from one pass over annotated images",
      .input_names = {"IMAGES"},
      .last_input_repeats = true,
      .figures = {"pruned", "mean_ap", "unpruned_mean_ap", "seconds.survey", "seconds.grid"},
      .schema = detect::tune_schema,
      .presentation = tune_presentation,
      .files_read = [](const Task& task, const TuneOptions& options) { return options.files_read(task); },
      .check = detect::check_tune,
      .run = detect::run_tune,
      .describe = detect::describe_tune,
  });
}

}  // namespace tessera
