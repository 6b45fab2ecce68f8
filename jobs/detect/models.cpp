#include "jobs/detect/models.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "dpm/detections.hpp"
#include "dpm/model_bytes.hpp"
#include "io/annotations/annotations.hpp"
#include "io/image_sets/image_set.hpp"
#include "io/models/dpm_files.hpp"
#include "io/models/prefilter_file.hpp"
#include "jobs/detect/inputs.hpp"

namespace tessera::detect {
namespace {

/// Keeps the models whose class or file stem is among `names`, and their files. A folder gives one model for
/// a name, or each object would be boxed twice: the one with the shortest stem, since a variant's stem adds a word.
void keep_only(const std::vector<std::string>& names, std::vector<dpm::Model>& models, std::vector<Path>& files) {
  const auto is_called = [&](std::size_t model, const std::string& name) {
    return io::common_class_name(name) == io::common_class_name(models[model].object_class) ||
           name == files[model].stem();
  };
  std::set<std::size_t> kept;
  for (const auto& name : names) {
    const auto rank = [&](std::size_t model) {
      return std::pair(name != files[model].stem(), files[model].stem().native().size());
    };
    std::map<Path, std::size_t> best_in_folder;
    for (std::size_t model = 0; model < models.size(); ++model) {
      if (!is_called(model, name)) continue;
      auto& best = best_in_folder.try_emplace(files[model].parent_path(), model).first->second;
      if (rank(model) < rank(best)) best = model;
    }
    for (const auto& [folder, model] : best_in_folder) kept.insert(model);
    if (!best_in_folder.empty()) continue;
    std::set<std::string> classes;
    for (const auto& model : models) classes.insert(model.object_class);
    throw InputError(
        fmt::format("--only: no model is of the class '{}'; there are {}", name, fmt::join(classes, ", ")));
  }
  for (auto model = std::ssize(models) - 1; model >= 0; --model) {
    if (kept.contains(model)) continue;
    models.erase(models.begin() + model);
    files.erase(files.begin() + model);
  }
}

Path prefilter_of(const SearchOptions& options) { return one_result(options.prefilter, "--prefilter"); }

}  // namespace

void SearchOptions::declare_model(Fields& fields) {
  fields.add("model", model, "Results of detect-train, release 5 .mat files, OpenCV's XML, or folders of them",
             {.takes_file = true});
}

void SearchOptions::declare_detection(Fields& fields) {
  fields.add("threshold", threshold,
             "A detection must score more than this. auto: a working threshold; model: each model's own, which is for "
             "AP. Default: model with --annotations, else auto",
             {.min = dpm::min_score, .max = 1e30, .words = {"auto", "model"}});
  fields.add("overlap", overlap, "A box is suppressed if a better one covers more than this share of it",
             {.min = 0, .max = 1});
  fields.add("prefilter", prefilter,
             "A result of prefilter-train, tune or detect-train, whose root filters prune the hypotheses");
}

void SearchOptions::declare_rest(Fields& fields) {
  fields.add("only", only, "Use only the models of these classes, or with these file stems");
  fields.add("annotations", annotations, annotations_help);
  fields.choice("precision", precision, "fast multiplies in half precision on a GPU; on a CPU it is the same as exact",
                {.words = {"exact", "fast"}});
}

std::vector<Path> SearchOptions::files_read(const Task& task) const {
  auto files = io::image_set_files(task.inputs);
  std::ranges::copy(io::dpm_model_files(model), std::back_inserter(files));
  if (!prefilter.empty()) files.push_back(prefilter_of(*this));
  if (!annotations.empty()) std::ranges::copy(io::Annotations::files(annotations), std::back_inserter(files));
  return files;
}

void SearchOptions::check(const std::string& job, const std::vector<std::pair<std::string, bool>>& required) const {
  const auto missing = std::ranges::find(required, false, &std::pair<std::string, bool>::second);
  if (model.empty() || missing != required.end()) {
    throw InputError(
        fmt::format("{0} needs {1}; see tessera {0} --help", job, model.empty() ? "--model" : missing->first));
  }
  io::dpm_model_files(model);
  if (!prefilter.empty()) File::open_input(prefilter_of(*this));
  if (prefilter_threshold && prefilter.empty()) throw InputError("--prefilter-threshold needs --prefilter");
}

std::vector<dpm::Target> read_targets(Team& team, const SearchOptions& options) {
  auto files = io::dpm_model_files(options.model);
  const auto first_of = [&](Index rank) { return divide_up(std::ssize(files) * rank, team.size()); };
  std::vector<dpm::Model> models;
  for (Index i = first_of(team.rank()); i < first_of(team.rank() + 1); ++i)
    models.push_back(io::read_dpm_model(files[i]));
  if (team.size() > 1) {
    for (const auto& bytes : team.gather(dpm::to_bytes(std::exchange(models, {}))))
      std::ranges::move(dpm::models_in(bytes), std::back_inserter(models));
  }
  require(models.size() == files.size(), "the ranks see different model files");
  std::vector<std::string> names;
  for (const auto& typed : options.only) {
    for (const auto name : split(typed, ',')) names.emplace_back(trim(name));
  }
  std::erase(names, "");
  if (!options.only.empty()) keep_only(names, models, files);
  if (models.empty()) throw InputError("--only names no class");
  io::name_apart(models, files);

  auto prefilters = options.prefilter.empty() ? std::vector<std::optional<dpm::Prefilter>>(models.size())
                                              : io::read_prefilters(prefilter_of(options), models);
  std::vector<dpm::Target> targets;
  for (auto& model : models) {
    const auto threshold = static_cast<float>(model.threshold);
    targets.push_back({std::move(model), threshold, std::move(prefilters[targets.size()])});
  }
  return targets;
}

void keep_mixtures(std::vector<dpm::Target>& targets, std::vector<std::string>& warnings) {
  std::erase_if(targets, [&](const dpm::Target& target) {
    if (dpm::is_mixture_of_stars(target.model)) return false;
    warnings.push_back(
        fmt::format("'{}' is no mixture of roots with parts, so it can have no pre-filter", target.model.name));
    return true;
  });
  if (targets.empty()) throw InputError(warnings.back());
}

dpm::Detector& KeptDetector::get(engine::Context& context, const SearchOptions& options,
                                 const dpm::ScanSettings& settings) {
  auto files = io::dpm_model_files(options.model);
  files.push_back(prefilter_of(options));
  const std::pair wanted(versions_of(files), options.only);
  if (context.team().min(wanted == read_ ? 1 : 0) == 0) {
    detector_.reset();
    read_ = {};
    warnings.clear();
    targets_ = read_targets(context.team(), options);
    if (!settings.surveyed_thresholds.empty()) keep_mixtures(targets_, warnings);
    read_ = wanted;
  }
  const bool is_auto = options.threshold.text.empty() ? options.annotations.empty() : options.threshold.text == "auto";
  const std::tuple thresholds(options.threshold.number, is_auto, options.prefilter_threshold);
  if (detector_ && detector_->settings() == settings && thresholds == thresholds_) {
    detector_->take_tallies();
    return *detector_;
  }
  auto targets = targets_;
  for (auto& [model, threshold, prefilter] : targets) {
    const double chosen = options.threshold.number.value_or(is_auto ? dpm::working_threshold(model) : model.threshold);
    threshold = static_cast<float>(std::max<double>(chosen, dpm::min_score));
    if (prefilter && options.prefilter_threshold)
      prefilter->threshold = static_cast<float>(*options.prefilter_threshold);
  }
  thresholds_ = thresholds;
  return detector_.emplace(context.device(), std::move(targets), settings);
}

}  // namespace tessera::detect
