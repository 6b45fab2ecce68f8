#include "jobs/detect/parameters.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/annotations/annotations.hpp"
#include "io/image_sets/image_set.hpp"
#include "io/models/dpm_files.hpp"

namespace tessera::detect {
namespace {

using enum Parameter::Kind;

std::vector<Parameter> with_search_parameters(std::vector<Parameter> own) {
  own.insert(own.begin(), {.name = "model",
                           .kind = texts,
                           .help = "Release 5 .mat files, OpenCV's XML, or folders of them",
                           .takes_file = true});
  own.insert(own.end(),
             {{.name = "only", .kind = texts, .help = "Use only the models of these classes, or with these file stems"},
              {.name = "annotations",
               .kind = text,
               .help = "True objects: a folder of VOC XML, PASCAL text or YOLO files, or a COCO JSON or CVAT XML file",
               .takes_file = true},
              {.name = "precision",
               .kind = word,
               .default_value = "exact",
               .help = "fast multiplies in half precision on a GPU; on a CPU it is the same as exact",
               .words = {"exact", "fast"}}});
  return with_common_parameters(std::move(own));
}

std::vector<Parameter> with_detection_parameters(std::vector<Parameter> own) {
  own.insert(own.begin(), {{.name = "threshold",
                            .kind = real,
                            .help = "A detection must score more than this. auto: a working threshold; model: each "
                                    "model's own, which is for AP. Default: model with --annotations, else auto",
                            .min = dpm::min_score,
                            .max = 1e30,
                            .words = {"auto", "model"}},
                           {.name = "overlap",
                            .kind = real,
                            .default_value = "0.5",
                            .help = "A box is suppressed if a better one covers more than this share of it",
                            .min = 0,
                            .max = 1},
                           {.name = "prefilter",
                            .kind = text,
                            .help = "A result of prefilter-train or tune, whose root filters prune the hypotheses",
                            .takes_file = true}});
  return with_search_parameters(std::move(own));
}

bool is_set(const Task& task, const std::string& name) {
  return !std::holds_alternative<std::monostate>(task.parameters.value(name));
}

}  // namespace

std::vector<Parameter> detect_parameters() {
  return with_detection_parameters({
      {.name = "prefilter_threshold",
       .kind = real,
       .help = "A hypothesis is pruned unless the pre-filter scores it higher. Default: the stored one of each class",
       .min = -1e30,
       .max = 1e30},
      {.name = "parts", .kind = flag, .help = "Store the boxes of the parts too"},
      {.name = "regress_boxes", .kind = flag, .help = "Move each box as the places of its parts suggest"},
  });
}

std::vector<Parameter> training_parameters() {
  return with_search_parameters({
      {.name = "examples",
       .kind = integer,
       .default_value = "8000",
       .help = "Hypotheses that each filter learns from, over all rounds",
       .min = 200,
       .max = 1e6},
      {.name = "rounds",
       .kind = integer,
       .default_value = "2",
       .help = "Passes over the images, each of which mines hard negatives with the filters of the last",
       .min = 1,
       .max = 10},
      {.name = "cost",
       .kind = real,
       .default_value = "0.1",
       .help = "LIBLINEAR's C: lower keeps the filters nearer to what the model's own suggest",
       .min = 1e-6,
       .max = 1e3},
      {.name = "prune",
       .kind = real,
       .default_value = "0.97",
       .help = "The stored threshold rejects this share of the hypotheses in the training images",
       .min = 0,
       .max = 1},
  });
}

std::vector<Parameter> tune_parameters() {
  return with_detection_parameters({
      {.name = "thresholds",
       .kind = reals,
       .help =
           "The grid of pre-filter thresholds. Default: for each class, 31 about the one that keeps 95% of its objects",
       .min = -1e30,
       .max = 1e30},
      {.name = "max_ap_loss",
       .kind = real,
       .default_value = "0.005",
       .help = "The most average precision that a class may lose to pruning",
       .min = 0,
       .max = 1},
      {.name = "enough_pruned",
       .kind = real,
       .default_value = "0.97",
       .help = "Thresholds that prune at least this share count as equally fast, and the lowest is taken. 1: the very "
               "fastest",
       .min = 0,
       .max = 1},
  });
}

std::vector<Path> model_files(const Task& task) {
  return io::dpm_model_files(task.parameters.get<std::vector<std::string>>("model"));
}

Job on_images_and_models(Job job, std::vector<std::string> required) {
  const bool takes_prefilter = std::ranges::count(job.parameters, "prefilter", &Parameter::name) > 0;
  job.input_names = {"IMAGES"};
  job.last_input_repeats = true;
  job.files_read = [takes_prefilter](const Task& task) {
    auto files = io::image_set_files(task.inputs);
    if (is_set(task, "model")) std::ranges::copy(model_files(task), std::back_inserter(files));
    if (takes_prefilter && is_set(task, "prefilter")) files.push_back(result_in(task, "prefilter"));
    if (is_set(task, "annotations")) {
      std::ranges::copy(io::Annotations::files(file_in(task, "annotations")), std::back_inserter(files));
    }
    return files;
  };
  job.files_written = [](const Task& task) { return std::vector{task.output}; };
  job.check = [name = job.name, required = std::move(required), takes_prefilter,
               own_check = job.check](const Task& task) {
    for (const auto& parameter : required) {
      if (!is_set(task, parameter))
        throw InputError(fmt::format("{0} needs --{1}; see tessera {0} --help", name, parameter));
    }
    model_files(task);
    if (takes_prefilter && is_set(task, "prefilter")) File::open_input(result_in(task, "prefilter"));
    if (own_check) own_check(task);
  };
  return job;
}

}  // namespace tessera::detect
