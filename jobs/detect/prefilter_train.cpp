#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/matrix.hpp"
#include "engine/result.hpp"
#include "io/models/prefilter_file.hpp"
#include "jobs/detect/evaluation.hpp"
#include "jobs/detect/parameters.hpp"
#include "jobs/detect/prefilter_batch.hpp"
#include "jobs/detect/search.hpp"
#include "jobs/old_runner.hpp"
#include "jobs/summary_fields.hpp"
#include "team/gather.hpp"
#include "team/team.hpp"

namespace tessera::detect {
namespace {

/// This rank's models, in runs whose examples take at most `bytes`.
std::vector<std::vector<Index>> plan_batches(std::span<const dpm::Target> targets, const Team& team, Index examples,
                                             Index bytes) {
  std::vector<std::vector<Index>> batches;
  Index left = 0;
  for (Index index = team.rank(); index < std::ssize(targets); index += team.size()) {
    const dpm::PrefilterTrainer trainer(targets[index].model, 0);
    const Index needed = trainer.example_bytes(examples);
    if (const Index most = std::max(needed, trainer.fitting_bytes(examples)); most > bytes) {
      throw InputError(fmt::format("{} examples of '{}' need --memory {}M; give that, or fewer --examples", examples,
                                   targets[index].model.name, divide_up(2 * most, mebibyte)));
    }
    if (needed > left) {
      batches.emplace_back();
      left = bytes;
    }
    batches.back().push_back(index);
    left -= needed;
  }
  return batches;
}

/// Collective. Gives every rank the pre-filter and the report of the rank that trained them.
void share(Team& team, bool is_own, dpm::Prefilter& prefilter, Report& report) {
  const auto take = [&]<class T>(std::span<T> values) {
    std::ranges::copy(gather_values(team, std::vector(values.begin(), is_own ? values.end() : values.begin())),
                      values.begin());
  };
  for (auto& [filter, constant] : prefilter.components) {
    take(std::span<float>(filter.weights));
    take(std::span<float>(constant));
  }
  take(std::span(&prefilter.threshold, 1));
  take(std::span(&report, 1));
}

/// Models are dealt to the ranks, each of which reads all images, so that no example has to travel.
class TrainingRunner : public Runner {
 public:
  explicit TrainingRunner(Team& team) : team_(team), alone_(team.alone()), writer_(team, "prefilter-train") {}

  std::shared_future<Outcome> run(const Task& task, Progress& progress) override {
    return writer_.write(task,
                         [&](engine::Result& file, Timers& timers) { return train(task, file, timers, progress); });
  }

 private:
  Json train(const Task& task, engine::Result& file, Timers& timers, Progress& progress) {
    const auto& parameters = task.parameters;
    timers.begin_stage("startup");
    std::vector<std::string> warnings;
    std::vector<dpm::Target> targets;
    for (const auto& model : read_models(team_, task)) targets.push_back({model, static_cast<float>(model.threshold)});
    keep_mixtures(targets, warnings);
    for (auto& target : targets) target.prefilter = dpm::PrefilterTrainer(target.model, 0).prefilter();
    const io::ImageSet images(task.inputs, team_);
    std::optional<Truth> truth;
    if (const auto path = file_in(task, "annotations"); !path.empty())
      truth.emplace(path, images, first_indices(images.size()), targets, alone_);
    // One half holds the examples; the other serves the scans, then the solver.
    const Index half_memory = team_.memory_budget_bytes(parameters) / 2;
    const auto batches = plan_batches(targets, team_, parameters.get<Index>("examples"), half_memory);
    if (!device_) device_.emplace(team_.placement());
    const Search search{images, alone_, timers, progress, *device_, half_memory};

    timers.begin_stage("train");
    StreamReport stream_report;
    std::vector<Report> reports(targets.size());
    for (const auto& members : batches) {
      Batch batch(search, parameters, truth ? &*truth : nullptr, select(targets, members), stream_report);
      for (Index round = 0; round < parameters.get<Index>("rounds"); ++round) {
        batch.mine(round);
        batch.fit();
      }
      for (std::size_t member = 0; const auto& report : batch.calibrate()) {
        reports[members[member]] = report;
        targets[members[member]].prefilter = batch.prefilter(member);
        ++member;
      }
    }

    auto summary = record_images(file, images, stream_report);
    add_warnings(summary, warnings);
    summary["annotated_images"] = truth ? truth->annotated_images() : 0;
    std::vector<double> kept;
    for (int i = 0; i < std::ssize(targets); ++i) {
      share(team_, i % team_.size() == team_.rank(), *targets[i].prefilter, reports[i]);
      summary["classes"].push_back({{"name", targets[i].model.name},
                                    {"examples", static_cast<Index>(reports[i].examples)},
                                    {"threshold", targets[i].prefilter->threshold},
                                    {"candidates_kept", kept.emplace_back(reports[i].candidates_kept)}});
    }
    summary["candidates_kept"] = mean_of_known(kept);
    io::add_prefilters(file, file.add_names("classes", class_names(targets), "class of a model"), targets);
    summary.update(search.machine_fields(parameters, team_));
    return summary;
  }

  Team& team_;
  Team alone_;
  std::optional<engine::Device> device_;
  io::ResultWriter writer_;
};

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
  Job job;
  job.name = "prefilter-train";
  job.help = "Train the root-only mixtures with which detect prunes; needs no annotations";
  job.parameters = detect::training_parameters();
  job.figures = {"candidates_kept", "seconds.train"};
  job.make_runner = [](Team& team) { return std::make_unique<detect::TrainingRunner>(team); };
  job.describe = detect::describe_prefilter_train;
  return detect::on_images_and_models(std::move(job), {"model"});
}

}  // namespace tessera
