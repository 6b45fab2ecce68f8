#include <fmt/core.h>

#include "base/matrix.hpp"
#include "dpm/prefilter_training.hpp"
#include "io/models/prefilter_file.hpp"
#include "jobs/detect/inputs.hpp"
#include "jobs/detect/models.hpp"
#include "jobs/summary_fields.hpp"

namespace tessera::detect {
namespace {

struct PrefilterOptions : SearchOptions {
  dpm::PrefilterSettings training;

  void declare(Fields& fields) {
    declare_model(fields);
    fields.add("examples", training.examples, "Hypotheses that each filter learns from, over all rounds",
               {.min = 200, .max = 1e6});
    fields.add("rounds", training.rounds,
               "Passes over the images, each of which mines hard negatives with the filters of the last",
               {.min = 1, .max = 10});
    fields.add("cost", training.cost, "LIBLINEAR's C: lower keeps the filters nearer to what the model's own suggest",
               {.min = 1e-6, .max = 1e3});
    fields.add("prune", training.prune,
               "The stored threshold rejects this share of the hypotheses in the training images",
               {.min = 0, .max = 1});
    declare_rest(fields);
  }
};

Schema prefilter_train_schema() { return images_and_classes() + io::prefilter_schema(); }

Json run_prefilter_train(Run& run, const PrefilterOptions& options) {
  auto& context = run.context;
  std::vector<std::string> warnings;
  auto targets = read_targets(context.team(), options);
  keep_mixtures(targets, warnings);
  const io::ImageSet set(run.task.inputs, context.team());
  const auto list_memory = draw_list(context.budget(), set);
  ImageSource images(set, first_indices(set.size()));
  const auto annotated = read_annotations(context.team(), options.annotations, set, images.own, targets);
  auto settings = options.training;
  settings.precision = options.precision;
  settings.seed = run.common.seed;
  context.device();

  context.timers().begin_stage("train");
  const auto reports = dpm::train_prefilters(context, passes_over(images, context.threads()), set.size(),
                                             annotated.truth, settings, targets);

  auto summary = record_search(run, images, options.precision, warnings);
  summary["annotated_images"] = annotated.images;
  std::vector<double> kept;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    summary["classes"].push_back({{"name", targets[i].model.name},
                                  {"examples", reports[i].examples},
                                  {"threshold", targets[i].prefilter->threshold},
                                  {"candidates_kept", kept.emplace_back(reports[i].candidates_kept)}});
  }
  summary["candidates_kept"] = learn::mean_of_known(kept);
  add_classes(run.result, targets);
  io::add_prefilters(run.result, targets);
  return summary;
}

std::string describe_prefilter_train(const Json& summary) {
  constexpr auto row = "{:<22}{:>9}{:>11}{:>19}\n";
  auto text = fmt::format(row, "class", "examples", "threshold", "candidates kept %");
  for (const auto& own : summary.at("classes")) {
    text += fmt::format(row, own.at("name").get<std::string>(), figure_text(own, "examples", 0),
                        figure_text(own, "threshold", 4), figure_text(own, "candidates_kept", 1, 100));
  }
  return text;
}

}  // namespace
}  // namespace tessera::detect

namespace tessera {

Job prefilter_train_job() {
  using detect::PrefilterOptions;
  return declare<PrefilterOptions>({
      .name = "prefilter-train",
      .group = "Detection",
      .help = "Train the root-only mixtures with which detect prunes; needs no annotations",
      .input_names = {"IMAGES"},
      .last_input_repeats = true,
      .figures = {"candidates_kept", "seconds.train"},
      .schema = detect::prefilter_train_schema,
      .files_read = [](const Task& task, const PrefilterOptions& options) { return options.files_read(task); },
      .check = [](const Task&, const PrefilterOptions& options) { options.check("prefilter-train"); },
      .run = detect::run_prefilter_train,
      .describe = detect::describe_prefilter_train,
  });
}

}  // namespace tessera
