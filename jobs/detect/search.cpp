#include "jobs/detect/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/workers.hpp"
#include "dpm/detections.hpp"
#include "dpm/model_bytes.hpp"
#include "io/annotations/annotations.hpp"
#include "io/models/dpm_files.hpp"
#include "io/models/prefilter_file.hpp"
#include "jobs/detect/parameters.hpp"
#include "jobs/summary_fields.hpp"
#include "team/team.hpp"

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

double threshold_of(const Task& task, const dpm::Model& model) {
  const auto& parameters = task.parameters;
  if (const auto number = parameters.find<double>("threshold")) return *number;
  const auto word =
      parameters.find<std::string>("threshold").value_or(file_in(task, "annotations").empty() ? "auto" : "model");
  return word == "auto" ? dpm::working_threshold(model) : model.threshold;
}

}  // namespace

dpm::ScanSettings Search::settings(const Parameters& parameters) const {
  const Index on_gpu = parameters.find<Index>("gpu_memory").value_or(device.spare_bytes() / 4 * 3);
  return {.precision = parameters.is("precision", "fast") ? dpm::Precision::fast : dpm::Precision::exact,
          .device_bytes = engine::Device::is_gpu() ? on_gpu : memory_bytes / 8 * 5,
          .candidate_bytes = memory_bytes / 8};
}

Json Search::machine_fields(const Parameters& parameters, const Team& all) const {
  auto fields = tessera::machine_fields(device, all);
  fields["precision"] = parameters.get<std::string>("precision");
  return fields;
}

StreamReport Search::for_each_picture(std::span<const Index> own, const std::string& label,
                                      const std::function<void(Index, const dpm::Picture&)>& use) const {
  // Cores take far longer to score an image than to decode it. A GPU does not.
  const int decoders =
      engine::Device::is_gpu() ? std::clamp(device.threads() - 2, 1, 8) : divide_up(device.threads(), 8);
  const Index allowed = memory_bytes / (engine::Device::is_gpu() ? 2 : 6);
  const auto bytes_held = [](const ImageLayout& layout) {
    return layout.bytes() + std::max(layout.bytes(), 3 * layout.size.pixels());
  };
  const auto prepare = [&](Index index, const Image& image) {
    return [&, index, picture = dpm::to_picture(image)] {
      use(index, picture);
      timers.add(Activity::compute, device.take_timed_seconds());
    };
  };
  return stream_images(images, own, {team, timers, progress, label, decoders, allowed, bytes_held}, prepare);
}

StreamReport Search::for_each_scan(std::span<const Index> own, const std::string& label, dpm::Detector& detector,
                                   const std::function<void(Index, const dpm::Scan&)>& use) const {
  std::shared_future<void> last_use;
  Workers user(engine::Device::is_gpu() ? 1 : 0);
  auto report = for_each_picture(own, label, [&](Index image, const dpm::Picture& picture) {
    auto scan = detector.scan(picture);
    if (last_use.valid()) last_use.get();
    last_use = user.post([&use, image, scan = std::move(scan)]() mutable { use(image, std::exchange(scan, {})); });
  });
  if (last_use.valid()) last_use.get();
  return report;
}

std::vector<dpm::Model> read_models(Team& team, const Task& task) {
  auto files = model_files(task);
  const auto first_of = [&](Index rank) { return divide_up(std::ssize(files) * rank, team.size()); };
  std::vector<dpm::Model> models;
  for (Index i = first_of(team.rank()); i < first_of(team.rank() + 1); ++i)
    models.push_back(io::read_dpm_model(files[i]));
  if (team.size() > 1) {
    for (const auto& bytes : team.gather(dpm::to_bytes(std::exchange(models, {}))))
      std::ranges::move(dpm::models_in(bytes), std::back_inserter(models));
  }
  require(models.size() == files.size(), "the ranks see different model files");
  if (task.parameters.find<std::vector<std::string>>("only")) keep_only(task.parameters.listed("only"), models, files);
  if (models.empty()) throw InputError("--only names no class");
  io::name_apart(models, files);
  return models;
}

std::vector<dpm::Target> SearchTools::targets(const Task& task) {
  const auto files = model_files(task);
  const auto prefilter_path = result_in(task, "prefilter");
  auto versions = versions_of(files);
  versions.emplace_back(prefilter_path, stamp_of(prefilter_path));
  if (team_.min(versions == read_files_ && task.parameters.value("only") == read_only_ ? 1 : 0) == 0) {
    auto models = read_models(team_, task);
    auto prefilters = prefilter_path.empty() ? std::vector<std::optional<dpm::Prefilter>>(models.size())
                                             : io::read_prefilters(prefilter_path, models);
    read_targets_.clear();
    for (std::size_t i = 0; i < models.size(); ++i)
      read_targets_.push_back({std::move(models[i]), 0, std::move(prefilters[i])});
    read_files_ = std::move(versions);
    read_only_ = task.parameters.value("only");
    detector_.reset();
  }
  auto targets = read_targets_;
  for (auto& target : targets)
    target.threshold = static_cast<float>(std::max<double>(threshold_of(task, target.model), dpm::min_score));
  return targets;
}

engine::Device& SearchTools::device() {
  if (!device_) device_.emplace(team_.placement());
  return *device_;
}

dpm::Detector& SearchTools::detector(std::vector<dpm::Target> targets, dpm::ScanSettings settings) {
  const auto same_thresholds = [](const dpm::Target& a, const dpm::Target& b) {
    return a.threshold == b.threshold && (!a.prefilter || a.prefilter->threshold == b.prefilter->threshold);
  };
  if (detector_ && detector_->settings() == settings &&
      std::ranges::equal(detector_->targets(), targets, same_thresholds)) {
    detector_->take_tallies();
  } else {
    detector_.emplace(device(), std::move(targets), std::move(settings));
  }
  return *detector_;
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

std::vector<dpm::PruningTally> pool_tallies(Team& team, dpm::Detector& detector) {
  auto tallies = detector.take_tallies();
  for (auto& tally : tallies) {
    for (Index* count : {&tally.hypotheses, &tally.fixed_work, &tally.work}) team.sum(std::span(count, 1));
    team.sum(std::span(tally.survivors));
    team.sum(std::span(tally.work_left));
  }
  return tallies;
}

double pruned_share(const dpm::PruningTally& tally, Index threshold) {
  const auto rejected = static_cast<double>(tally.hypotheses - tally.survivors[threshold]);
  return rejected / static_cast<double>(std::max<Index>(tally.hypotheses, 1));
}

std::vector<std::string> class_names(std::span<const dpm::Target> targets) {
  std::vector<std::string> names;
  for (const auto& target : targets) names.push_back(target.model.name);
  return names;
}

}  // namespace tessera::detect
