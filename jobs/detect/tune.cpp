#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/matrix.hpp"
#include "engine/result.hpp"
#include "io/models/prefilter_file.hpp"
#include "jobs/detect/parameters.hpp"
#include "jobs/detect/search.hpp"
#include "jobs/detect/survey.hpp"
#include "jobs/old_runner.hpp"
#include "jobs/summary_fields.hpp"
#include "team/team.hpp"

namespace tessera::detect {
namespace {

constexpr Index max_thresholds = 1000;

/// Ascending; none if the grid is to be the default.
std::vector<float> given_thresholds(const Parameters& parameters) {
  const auto typed = parameters.find<std::vector<double>>("thresholds").value_or(std::vector<double>{});
  if (std::ssize(typed) > max_thresholds) {
    throw InputError(fmt::format("--thresholds has {} values, and the limit is {}", typed.size(), max_thresholds));
  }
  std::vector<float> thresholds(typed.begin(), typed.end());
  std::ranges::sort(thresholds);
  thresholds.erase(std::unique(thresholds.begin(), thresholds.end()), thresholds.end());
  return thresholds;
}

/// Estimates what an image would take with one class alone: the pyramid, and the survey's time for each unit of work.
class TimeModel {
 public:
  TimeModel(std::span<const dpm::PruningTally> tallies, double pyramid_seconds, double scoring_seconds)
      : pyramid_seconds_(pyramid_seconds) {
    Index work = 0;
    for (const auto& tally : tallies) work += tally.fixed_work + tally.work;
    seconds_per_work_ = scoring_seconds / static_cast<double>(std::max<Index>(work, 1));
  }

  [[nodiscard]] double seconds(const dpm::PruningTally& tally, Index work_left) const {
    return pyramid_seconds_ + seconds_per_work_ * static_cast<double>(tally.fixed_work + work_left);
  }

 private:
  double pyramid_seconds_;
  double seconds_per_work_;
};

/// One threshold of one class.
struct Point {
  double threshold;
  double average_precision;
  double recall;
  double pruned;
  double seconds;
};

struct Tuning {
  Index objects;
  Point unpruned;
  std::vector<Point> grid{};
  std::optional<Index> chosen{};
};

/// Collective. `grids` index the surveyed thresholds.
std::vector<Tuning> evaluate_grids(Team& team, const Survey& survey, std::span<const float> surveyed,
                                   std::span<const std::vector<Index>> grids,
                                   std::span<const dpm::PruningTally> tallies, const TimeModel& time) {
  std::vector<float> thresholds;
  for (const auto& grid : grids) {
    thresholds.push_back(dpm::no_score);
    for (const Index step : grid) thresholds.push_back(surveyed[step]);
  }
  const auto accuracies = survey.evaluate(team, thresholds);
  std::vector<Tuning> tunings;
  auto accuracy = accuracies.begin();
  for (auto tally = tallies.begin(); const auto& grid : grids) {
    const auto next_point = [&](float threshold, double pruned, Index work) {
      const auto& own = *accuracy++;
      return Point{threshold, own.average_precision(), own.recall(), pruned, time.seconds(*tally, work)};
    };
    tunings.push_back({accuracy->objects, next_point(dpm::no_score, 0, tally->work)});
    for (const Index step : grid) {
      tunings.back().grid.push_back(next_point(surveyed[step], pruned_share(*tally, step), tally->work_left[step]));
    }
    ++tally;
  }
  return tunings;
}

/// Sets the pre-filter's threshold.
void choose(Tuning& tuning, dpm::Target& target, const Parameters& parameters, std::vector<std::string>& warnings) {
  constexpr Index few_objects = 20;
  const auto& name = target.model.name;
  if (tuning.objects == 0) {
    warnings.push_back(fmt::format("'{}' has no true objects here, so it keeps its stored threshold", name));
    return;
  }
  std::vector<dpm::GridPoint> points;
  for (const auto& point : tuning.grid) points.push_back({point.average_precision, point.pruned});
  tuning.chosen = dpm::fastest_point(points, tuning.unpruned.average_precision - parameters.get<double>("max_ap_loss"),
                                     parameters.get<double>("enough_pruned"));
  target.prefilter->threshold =
      static_cast<float>((tuning.chosen ? tuning.grid[*tuning.chosen] : tuning.unpruned).threshold);
  if (!tuning.chosen) {
    warnings.push_back(
        fmt::format("'{}' loses too much AP at every threshold, so it is not pruned; try lower ones", name));
  } else if (tuning.objects < few_objects) {
    warnings.push_back(fmt::format(
        "the threshold of '{}' rests on {} true object(s), and may lose more on other images", name, tuning.objects));
  }
}

void add_grid(engine::Result& file, const Dimension& classes, std::span<const Tuning> tunings) {
  const auto step = file.add_counting_dimension("step", std::ssize(tunings.front().grid), "threshold of the grid");
  const auto add = [&](const std::string& name, const std::string& long_name, const char* units,
                       double Point::*figure) {
    std::vector<double> values;
    std::vector<double> unpruned;
    for (const auto& tuning : tunings) {
      for (const auto& point : tuning.grid) values.push_back(point.*figure);
      unpruned.push_back(tuning.unpruned.*figure);
    }
    file.add({name, {classes, step}, long_name, units}, values);
    if (figure != &Point::threshold && figure != &Point::pruned)
      file.add({"unpruned/" + name, {classes}, long_name, units}, unpruned);
  };
  add("thresholds", "threshold of the pre-filter", "1", &Point::threshold);
  add("average_precision", "average precision by the VOC 2007 rule", "1", &Point::average_precision);
  add("recall", "recall of all detections", "1", &Point::recall);
  add("pruned", "share of the hypotheses that the pre-filter rejects", "1", &Point::pruned);
  add("estimated_seconds", "estimated time for an image with this class alone", "s", &Point::seconds);
  std::vector<Index> objects;
  std::vector<Index> chosen;
  for (const auto& tuning : tunings) {
    objects.push_back(tuning.objects);
    chosen.push_back(tuning.chosen.value_or(-1));
  }
  file.add({"objects", {classes}, "true objects that are not marked difficult"}, objects);
  file.add({"chosen", {classes}, "step whose threshold is stored; -1 for none", ""}, chosen);
}

Json summarise(std::span<const dpm::Target> targets, std::span<const Tuning> tunings) {
  auto classes = Json::array();
  std::vector<double> unpruned_aps;
  std::vector<double> aps;
  std::vector<double> pruned;
  for (auto target = targets.begin(); const auto& [objects, unpruned, grid, chosen] : tunings) {
    const auto& point = chosen ? grid[*chosen] : unpruned;
    classes.push_back({{"name", target->model.name},
                       {"objects", objects},
                       {"threshold", target->prefilter->threshold},
                       {"unpruned_ap", unpruned_aps.emplace_back(unpruned.average_precision)},
                       {"ap", aps.emplace_back(point.average_precision)},
                       {"recall", point.recall},
                       {"pruned", pruned.emplace_back(objects > 0 ? point.pruned : NAN)},
                       {"estimated_speedup", objects > 0 ? unpruned.seconds / point.seconds : NAN}});
    ++target;
  }
  return {{"thresholds", tunings.front().grid.size()},
          {"unpruned_mean_ap", mean_of_known(unpruned_aps)},
          {"mean_ap", mean_of_known(aps)},
          {"pruned", mean_of_known(pruned)},
          {"classes", classes}};
}

class TuneRunner : public Runner {
 public:
  explicit TuneRunner(Team& team) : team_(team), tools_(team), writer_(team, "tune") {}

  std::shared_future<Outcome> run(const Task& task, Progress& progress) override {
    return writer_.write(task,
                         [&](engine::Result& file, Timers& timers) { return tune(task, file, timers, progress); });
  }

 private:
  Json tune(const Task& task, engine::Result& file, Timers& timers, Progress& progress) {
    const auto& parameters = task.parameters;
    timers.begin_stage("startup");
    const io::ImageSet images(task.inputs, team_);
    const auto own = images.share(team_.rank(), team_.size());
    std::vector<std::string> warnings;
    auto targets = tools_.targets(task);
    keep_mixtures(targets, warnings);
    const Truth truth(file_in(task, "annotations"), images, own, targets, team_);
    std::ranges::copy(truth.warnings(), std::back_inserter(warnings));
    const Search search{images, team_, timers, progress, tools_.device(), team_.memory_budget_bytes(parameters)};
    const auto given = given_thresholds(parameters);
    auto settings = search.settings(parameters);
    settings.prunes = false;
    settings.surveyed_thresholds = given.empty() ? dpm::fine_thresholds() : given;
    auto& detector = tools_.detector(targets, settings);

    timers.begin_stage("survey");
    Survey survey(folder_of(task.output), targets, truth, parameters.get<double>("overlap"));
    const auto report = search.for_each_scan(own, "survey", detector,
                                             [&](Index image, const dpm::Scan& scan) { survey.add(image, scan); });

    timers.begin_stage("grid");
    std::array seconds{detector.times().pyramid_seconds, detector.times().scoring_seconds};
    team_.sum(std::span<double>(seconds));
    const auto scanned = static_cast<double>(std::max<Index>(1, images.size() - report.skipped.count()));
    const auto tallies = pool_tallies(team_, detector);
    std::vector<std::vector<Index>> grids;
    for (const auto& target : targets) {
      grids.push_back(
          given.empty() ? dpm::default_grid(survey.object_scores(team_, std::ssize(grids)), target.prefilter->threshold)
                        : first_indices(std::ssize(given)));
    }
    auto tunings = evaluate_grids(team_, survey, settings.surveyed_thresholds, grids, tallies,
                                  {tallies, seconds[0] / scanned, seconds[1] / scanned});
    for (std::size_t i = 0; i < targets.size(); ++i) choose(tunings[i], targets[i], parameters, warnings);

    auto summary = record_images(file, images, report);
    const auto classes = file.add_names("classes", class_names(targets), "class of a model");
    add_grid(file, classes, tunings);
    io::add_prefilters(file, classes, targets);
    add_warnings(summary, warnings);
    summary["annotated_images"] = truth.annotated_images();
    summary.update(summarise(targets, tunings));
    summary.update(search.machine_fields(parameters, team_));
    return summary;
  }

  Team& team_;
  SearchTools tools_;
  io::ResultWriter writer_;
};

std::string describe_tune(const Json& summary) {
  constexpr auto row = "{:<22}{:>8}{:>11}{:>10}{:>13}{:>8}{:>10}\n";
  auto text =
      fmt::format("{} threshold(s) for each class, from one pass over {} image(s)\n",
                  summary.at("thresholds").get<Index>(), summary.at("images").get<Index>() - failed_items(summary));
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
  Job job;
  job.name = "tune";
  job.help = "Choose each class's pre-filter threshold, from one pass over annotated images";
  job.parameters = detect::tune_parameters();
  job.figures = {"pruned", "mean_ap", "unpruned_mean_ap", "seconds.survey", "seconds.grid"};
  job.check = [](const Task& task) { detect::given_thresholds(task.parameters); };
  job.make_runner = [](Team& team) { return std::make_unique<detect::TuneRunner>(team); };
  job.describe = detect::describe_tune;
  return detect::on_images_and_models(std::move(job), {"model", "prefilter", "annotations"});
}

}  // namespace tessera
