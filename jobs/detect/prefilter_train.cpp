#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <nlohmann/json.hpp>

#include "base/matrix.hpp"
#include "base/text.hpp"
#include "dpm/prefilter_trainer.hpp"
#include "io/models/dpm_files.hpp"
#include "io/models/prefilter_file.hpp"
#include "io/result/result_file.hpp"
#include "jobs/detect/evaluation.hpp"
#include "jobs/detect/parameters.hpp"
#include "jobs/detect/search.hpp"
#include "jobs/summary_fields.hpp"
#include "team/gather.hpp"
#include "team/team.hpp"

namespace tessera::detect {
namespace {

/// What the training of one class came to.
struct Report {
  double examples = 0;
  double candidates_kept = 0;
};

/// At most `most` of `count` images, evenly spread; share `turn` of `turns` takes other ones where there are enough.
std::vector<Index> spread_images(Index count, Index most, Index turn, Index turns) {
  const Index used = std::min(count, most);
  std::vector<Index> images;
  for (Index i = 0; i < used; ++i) images.push_back(i * count / used + turn * (count / used) / turns);
  return images;
}

/// Trains the pre-filters of some models, whose examples fit into memory together, on one rank.
class Batch {
 public:
  Batch(const Search& search, const Parameters& parameters, const Truth* truth, std::vector<dpm::Target> targets,
        StreamReport& report)
      : search_(search), parameters_(parameters), truth_(truth), targets_(std::move(targets)), report_(report) {
    for (int index = 0; const auto& target : targets_) trainers_.emplace_back(target.model, index++);
  }

  void mine(Index round) {
    // Fewer than this from an image would leave no room for some kinds of example.
    constexpr Index least_quota = 10;
    const Index rounds = parameters_.get<Index>("rounds");
    const Index examples = parameters_.get<Index>("examples") / rounds;
    const auto images = spread_images(search_.images.size(), examples / least_quota, round, rounds);
    const Index quota = examples / std::ssize(images);
    auto detector = make_detector();
    note(search_.for_each_picture(
        images, fmt::format("round {} of {}", round + 1, rounds), [&](Index image, const dpm::Picture& picture) {
          const auto sampling = sampling_of(image, round, std::clamp<Index>(2000 / quota, 2, 32));
          const auto scan = detector.scan(picture, sampling);
          std::vector<dpm::Example> chosen;
          for (auto target = targets_.begin(); const auto& trainer : trainers_) {
            const auto objects =
                truth_ != nullptr ? truth_->objects(image, target->model) : std::vector<learn::TrueObject>{};
            std::ranges::copy(trainer.choose(scan, sampling, objects, quota), std::back_inserter(chosen));
            ++target;
          }
          std::vector<dpm::Candidate> candidates;
          for (const auto& example : chosen) candidates.push_back(example.candidate);
          auto windows = detector.windows(picture, candidates);
          for (std::size_t i = 0; i < chosen.size(); ++i)
            trainers_[candidates[i].model].add(chosen[i], std::move(windows[i]));
        }));
  }

  void fit() {
    Index bytes_each = 1;
    Index views = 0;
    for (auto target = targets_.begin(); const auto& trainer : trainers_) {
      if (trainer.examples() == 0) {
        throw InputError(
            fmt::format("no image is readable and large enough for '{}'{}", target->model.name,
                        report_.skipped.count() == 0 ? "" : "; " + report_.skipped.reasons().begin()->second));
      }
      bytes_each = std::max(bytes_each, trainer.fitting_bytes(parameters_.get<Index>("examples")));
      views += trainer.views();
      ++target;
    }
    search_.progress.begin("fit", views);
    const Timers::Busy busy(search_.timers, Activity::compute);
    Workers workers(
        static_cast<int>(std::clamp<Index>(search_.memory_bytes / bytes_each, 1, search_.device.threads())));
    std::vector<std::shared_future<void>> done;
    for (auto& trainer : trainers_) {
      for (int view = 0; view < trainer.views(); ++view) {
        done.push_back(workers.post([&, view] { trainer.fit(view, parameters_.get<double>("cost")); }));
      }
    }
    for (const auto& view : done) {
      view.get();
      search_.progress.advance();
    }
  }

  /// Sets the thresholds from a sample of hypotheses.
  std::vector<Report> calibrate() {
    constexpr Index most_images = 32;
    constexpr Index one_in = 32;
    std::vector<std::vector<float>> sampled(targets_.size());
    std::vector<std::vector<float>> of_candidates(targets_.size());
    auto detector = make_detector();
    const auto images = spread_images(search_.images.size(), most_images, 0, 1);
    note(search_.for_each_picture(images, "threshold", [&](Index image, const dpm::Picture& picture) {
      const auto sampling = sampling_of(image, parameters_.get<Index>("rounds"), one_in);
      for (const auto& [model, component, position, score, prefilter_score] :
           detector.scan(picture, sampling).candidates) {
        if (sampling.draws(component, position)) sampled[model].push_back(prefilter_score);
        if (score > targets_[model].threshold) of_candidates[model].push_back(prefilter_score);
      }
    }));
    std::vector<Report> reports;
    for (std::size_t i = 0; i < targets_.size(); ++i) {
      std::ranges::sort(sampled[i]);
      const auto rejected =
          static_cast<Index>(parameters_.get<double>("prune") * static_cast<double>(sampled[i].size()));
      const float threshold = targets_[i].prefilter->threshold =
          rejected == 0 ? dpm::no_score : sampled[i][rejected - 1];
      const auto kept = std::ranges::count_if(of_candidates[i], [&](float score) { return score > threshold; });
      reports.push_back({static_cast<double>(trainers_[i].examples()),
                         static_cast<double>(kept) / static_cast<double>(of_candidates[i].size())});
    }
    return reports;
  }

  [[nodiscard]] const dpm::Prefilter& prefilter(std::size_t member) const { return targets_[member].prefilter.value(); }

 private:
  dpm::Detector make_detector() {
    for (std::size_t i = 0; i < targets_.size(); ++i) targets_[i].prefilter = trainers_[i].prefilter();
    auto settings = search_.settings(parameters_);
    settings.prunes = false;
    return {search_.device, targets_, settings};
  }

  [[nodiscard]] dpm::Sampling sampling_of(Index image, Index round, Index one_in) const {
    const Index seed = parameters_.get<Index>("seed");
    const dpm::Position words{static_cast<int>(seed >> 32), static_cast<int>(image), static_cast<int>(round)};
    return {static_cast<std::uint32_t>(one_in), dpm::lottery_ticket(static_cast<std::uint32_t>(seed), 1, words)};
  }

  void note(const StreamReport& pass) {
    report_.input_bytes = std::max(report_.input_bytes, pass.input_bytes);
    for (const auto& [image, reason] : pass.skipped.reasons()) report_.skipped.skip(image, reason);
  }

  const Search& search_;
  const Parameters& parameters_;
  const Truth* truth_;
  std::vector<dpm::Target> targets_;
  std::deque<dpm::PrefilterTrainer> trainers_;
  StreamReport& report_;
};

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
  explicit TrainingRunner(Team& team) : team_(team), alone_(team.placement()), writer_(team, "prefilter-train") {}

  std::shared_future<Outcome> run(const Task& task, Progress& progress) override {
    return writer_.write(task,
                         [&](io::ResultFile& file, Timers& timers) { return train(task, file, timers, progress); });
  }

 private:
  Json train(const Task& task, io::ResultFile& file, Timers& timers, Progress& progress) {
    const auto& parameters = task.parameters;
    timers.begin_stage("startup");
    std::vector<std::string> warnings;
    std::vector<dpm::Target> targets;
    for (const auto& model : io::read_dpm_models(model_files(task)))
      targets.push_back({model, static_cast<float>(model.threshold)});
    keep_mixtures(targets, warnings);
    for (auto& target : targets) target.prefilter = dpm::PrefilterTrainer(target.model, 0).prefilter();
    const io::ImageSet images(task.inputs, team_);
    std::optional<Truth> truth;
    if (const auto path = file_in(task, "annotations"); !path.empty())
      truth.emplace(path, images, first_indices(images.size()), alone_);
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

std::string describe(const Json& summary) {
  constexpr auto row = "{:<22}{:>9}{:>11}{:>19}\n";
  auto text = fmt::format(row, "class", "examples", "threshold", "candidates kept %");
  for (const auto& own : summary["classes"]) {
    text += fmt::format(row, own["name"].get<std::string>(), figure_text(own, "examples", 0),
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
  job.describe = detect::describe;
  return detect::on_images_and_models(std::move(job), {"model"});
}

}  // namespace tessera
