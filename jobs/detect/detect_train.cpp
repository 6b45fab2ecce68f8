#include <fmt/format.h>

#include <set>

#include "base/wording.hpp"
#include "dpm/mixture.hpp"
#include "dpm/training.hpp"
#include "io/annotations/annotations.hpp"
#include "io/models/prefilter_file.hpp"
#include "io/models/trained_dpm.hpp"
#include "jobs/checkpoint.hpp"
#include "jobs/detect/inputs.hpp"
#include "jobs/presentations.hpp"
#include "jobs/summary_fields.hpp"

namespace tessera {

Job detect_train_job();

namespace detect {
namespace {

struct DetectTrainOptions {
  Path annotations;
  std::string object_class;
  std::vector<std::string> negatives;
  dpm::TrainingSettings training;
  CheckpointOptions checkpoint;

  void declare(Fields& fields) {
    fields.add("annotations", annotations, annotations_help);
    fields.add("class", object_class, "The class to learn, as the annotations name it");
    fields.add("negatives", negatives,
               "Folders or lists of further images, which show no such object and need no annotations",
               {.takes_file = true});
    fields.add("components", training.components,
               "Groups of the boxes by aspect ratio, each with a mirrored pair of components. auto: one for each 200 "
               "boxes, up to 3",
               {.min = 1, .max = dpm::max_components, .words = {"auto"}});
    fields.add("part_count", training.part_count,
               "Parts of a component; 0 for roots alone. auto: as many as would cover the root, up to 8",
               {.min = 0, .max = dpm::max_parts, .words = {"auto"}});
    fields.add("part_size", training.part_size, "Side of a part, in cells of half the root's", {.min = 2, .max = 16});
    fields.add(
        "cost", training.cost,
        "The SVM's C: higher fits the examples more closely. auto: 1 over the number of boxes, and at least 0.002",
        {.min = 1e-6, .max = 1e3, .words = {"auto"}});
    fields.add("rounds", training.rounds,
               "Rounds of relabelling, mining and optimising: so many for the roots, and again with parts",
               {.min = 1, .max = 100});
    fields.add("examples", training.examples, "The most negatives that are held at once, and the most positives",
               {.min = 200, .max = 1e6});
    checkpoint.declare(fields);
  }

  [[nodiscard]] std::vector<Path> all_images(const Task& task) const {
    auto inputs = task.inputs;
    inputs.insert(inputs.end(), negatives.begin(), negatives.end());
    return inputs;
  }
};

Schema detect_train_schema() {
  return images_and_classes() + io::prefilter_schema() + io::trained_dpm_schema() +
         Schema{table_rows("round", "round of relabelling, mining and optimising", "rounds"),
                {"rounds/parts", {"round"}, "parts of the first component"},
                {"rounds/positives", {"round"}, "boxes that a hypothesis was found for"},
                {"rounds/mined", {"round"}, "negatives that the round mined"},
                {"rounds/negatives", {"round"}, "negatives in the cache"},
                {"rounds/support_vectors", {"round"}, "examples on the margin or within it"},
                {.name = "rounds/objective",
                 .dimensions = {"round"},
                 .long_name = "the SVM's objective at the end of the round",
                 .role = Role::curve,
                 .title = "Objective"},
                table_rows("iteration", "iteration of the solver, over all rounds", "history"),
                {"history/round", {"iteration"}, "index into /round", ""},
                {"history/objective", {"iteration"}, "the SVM's objective on the round's cache"}};
}

void check_detect_train(const Task& task, const DetectTrainOptions& options) {
  if (options.annotations.empty() || io::common_class_name(options.object_class).empty()) {
    throw InputError(fmt::format("detect-train needs {}; see tessera detect-train --help",
                                 options.annotations.empty() ? "--annotations" : "--class"));
  }
  io::image_set_files(options.all_images(task));
}

/// Adds the images after the first `annotated` to `truth`, with no objects.
void add_negatives(const io::ImageSet& set, Index annotated, dpm::Truth& truth) {
  std::set<Path> with_objects;
  for (Index image = 0; image < set.size(); ++image) {
    const auto file = absolute(set.file(image)).lexically_normal();
    if (image >= annotated && with_objects.contains(file))
      throw InputError(fmt::format("{}: is among --negatives, but has a box of the class", set.file(image).string()));
    if (image >= annotated) truth[image].emplace_back();
    if (truth.contains(image) && !truth[image].front().empty()) with_objects.insert(file);
  }
}

void add_history(engine::Result& result, const dpm::TrainedModel& trained) {
  result.add_counting_dimension("round", std::ssize(trained.rounds));
  const auto add = [&](const char* name, Index dpm::TrainingRound::*figure) {
    std::vector<Index> values;
    for (const auto& round : trained.rounds) values.push_back(round.*figure);
    result.add(name, values);
  };
  add("rounds/parts", &dpm::TrainingRound::parts);
  add("rounds/positives", &dpm::TrainingRound::positives);
  add("rounds/mined", &dpm::TrainingRound::mined);
  add("rounds/negatives", &dpm::TrainingRound::negatives);
  add("rounds/support_vectors", &dpm::TrainingRound::support_vectors);
  std::vector<Index> owners;
  std::vector<double> last_objectives;
  for (const auto& round : trained.rounds) {
    owners.insert(owners.end(), round.moves, std::ssize(last_objectives));
    last_objectives.push_back(trained.objectives[owners.size() - 1]);
  }
  result.add("rounds/objective", last_objectives);
  result.add_counting_dimension("iteration", std::ssize(owners));
  result.add("history/round", owners);
  result.add("history/objective", trained.objectives);
}

Json run_detect_train(Run& run, const DetectTrainOptions& options) {
  auto& context = run.context;
  auto& team = context.team();
  const io::ImageSet with_boxes(run.task.inputs, team);
  auto annotated = read_annotations(team, options.annotations, with_boxes, options.object_class);
  const io::ImageSet set(options.all_images(run.task), team);
  add_negatives(set, with_boxes.size(), annotated.truth);
  ImageSource images(set, deal_images(team, set));
  Checkpoint checkpoint(detect_train_job(), run, options.checkpoint);
  auto settings = options.training;
  settings.seed = run.common.seed;
  context.device();

  context.timers().begin_stage("train");
  const auto trained = dpm::train_model(
      context, {options.object_class, annotated.truth, passes_over(images, context.threads()), images.own}, settings,
      checkpoint.saved(), [&](const auto& state) { checkpoint.poll(state); });

  context.timers().begin_stage("finish");
  auto summary = images.record(run.result, team);
  const auto& model = trained.target.model;
  add_classes(run.result, {&trained.target, 1});
  io::add_prefilters(run.result, {&trained.target, 1});
  io::add_trained_dpm(run.result, model);
  add_history(run.result, trained);
  add_warnings(summary, annotated.warnings);
  add_warnings(summary, trained.warnings);
  for (std::size_t i = 0; i < model.components().size(); i += 2) {
    const auto& rule = model.components()[i];
    summary["components"].push_back(
        {{"rows", rule.window.rows}, {"columns", rule.window.columns}, {"parts", rule.terms.size() - 1}});
  }
  const auto& held_out = trained.calibration;
  summary.update({{"class", model.name},
                  {"annotated_images", annotated.images},
                  {"boxes", trained.boxes},
                  {"extra_octave", model.extra_octave},
                  {"cost", trained.cost},
                  {"resumed_after", trained.resumed_after},
                  {"objective", trained.objectives.back()},
                  {"threshold", held_out.working_threshold},
                  {"held_out",
                   {{"images", trained.held_out_images},
                    {"objects", held_out.objects},
                    {"ap", held_out.average_precision},
                    {"precision", held_out.precision},
                    {"recall", held_out.recall}}}});
  return summary;
}

std::string describe_detect_train(const Json& summary) {
  auto text = fmt::format("'{}', from {} boxes in {}{}\n", summary.at("class").get<std::string>(),
                          summary.at("boxes").get<Index>(),
                          counted(summary.at("images").get<Index>() - failed_items(summary), "image"),
                          summary.at("extra_octave").get<bool>() ? ", with the extra octave" : "");
  for (const auto& own : summary.at("components")) {
    text += fmt::format("A root of {} x {} cells with {}, and its mirror image\n", figure_text(own, "columns", 0),
                        figure_text(own, "rows", 0), counted(own.at("parts").get<Index>(), "part"));
  }
  const auto& held_out = summary.at("held_out");
  return text + fmt::format("Cross-validated on {}: AP {}; precision {} and recall {} at the threshold of {}\n",
                            counted(held_out.at("objects").get<Index>(), "object"), figure_text(held_out, "ap", 3),
                            figure_text(held_out, "precision", 3), figure_text(held_out, "recall", 3),
                            figure_text(summary, "threshold", 2));
}

}  // namespace
}  // namespace detect

Job detect_train_job() {
  using detect::DetectTrainOptions;
  return resumable(declare<DetectTrainOptions>({
      .name = "detect-train",
      .group = "Detection",
      .help = "Train a deformable part model for one class, from boxes",
      .input_names = {"IMAGES"},
      .last_input_repeats = true,
      .figures = {"held_out.ap", "objective", "seconds.train"},
      .schema = detect::detect_train_schema,
      .presentation = detect_train_presentation,
      .files_read =
          [](const Task& task, const DetectTrainOptions& options) {
            auto files = io::image_set_files(options.all_images(task));
            if (!options.annotations.empty())
              std::ranges::copy(io::Annotations::files(options.annotations), std::back_inserter(files));
            return files;
          },
      .check = detect::check_detect_train,
      .run = detect::run_detect_train,
      .describe = detect::describe_detect_train,
  }));
}

}  // namespace tessera
