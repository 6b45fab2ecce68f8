#include "dpm/tuning.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/matrix.hpp"
#include "base/parallel.hpp"
#include "dpm/threshold_grid.hpp"
#include "team/gather.hpp"

namespace tessera::dpm {
namespace {

/// The candidates of an unpruned pass with their pre-filter scores, from which any threshold's detections follow.
class Survey {
 public:
  Survey(const Path& scratch_folder, std::span<const Target> targets, const Truth& truth, double overlap)
      : object_scores(targets.size()),
        file_(File::scratch(scratch_folder)),
        targets_(targets),
        truth_(truth),
        overlap_(overlap) {}

  void add(Index image, const Scan& scan) {
    if (!truth_.contains(image)) return;
    entries_.push_back({image, scan.size, candidates_, std::ssize(scan.candidates)});
    file_.write(bytes_of<Candidate>(candidates_), std::as_bytes(std::span(scan.candidates)));
    candidates_ += std::ssize(scan.candidates);

    for (int index = 0; index < std::ssize(targets_); ++index) {
      for (const auto& [box, difficult, is_crowd] : truth_.at(image)[index]) {
        std::pair best_detection{no_score, no_score};
        float best = no_score;
        for (const auto& candidate : scan.candidates) {
          if (candidate.model != index) continue;
          const auto window = window_box(targets_[index].model, candidate).clipped(scan.size);
          if (learn::intersection_over_union(window, box) < learn::min_overlap) continue;
          best_detection = std::max(best_detection, {candidate.score, candidate.prefilter_score});
          best = std::max(best, candidate.prefilter_score);
        }
        if (!difficult && best > no_score) object_scores[index].push_back({best_detection.second, best});
      }
    }
  }

  /// Suppresses and matches again for each of `thresholds` (class, step), in whose order it answers.
  [[nodiscard]] std::vector<learn::Matches> match(engine::Context& context, std::span<const float> thresholds) const {
    const int threads = context.threads();
    std::vector shares(threads, std::vector<learn::Matches>(thresholds.size()));
    run_each(context.workers(threads), threads, [&](Index thread) {
      for (std::size_t i = thread; i < entries_.size(); i += threads) match(entries_[i], thresholds, shares[thread]);
    });
    for (auto& share : std::span(shares).subspan(1)) {
      for (std::size_t point = 0; point < share.size(); ++point) shares[0][point].add(std::exchange(share[point], {}));
    }
    return std::move(shares[0]);
  }

  std::vector<std::vector<ObjectScores>> object_scores;  ///< of each class

 private:
  struct Entry {
    Index image;
    ImageSize size;
    Index first_candidate;
    Index candidates;
  };

  void match(const Entry& entry, std::span<const float> thresholds, std::span<learn::Matches> matches) const {
    Scan scan{entry.size, std::vector<Candidate>(entry.candidates), 0, {}};
    file_.read(bytes_of<Candidate>(entry.first_candidate), std::as_writable_bytes(std::span(scan.candidates)));
    const auto rankings = rank_candidates(targets_, scan);
    for (std::size_t point = 0; point < thresholds.size(); ++point) {
      const auto model = point / (thresholds.size() / targets_.size());
      match_detections(scan, rankings[model].suppress(overlap_, thresholds[point]), truth_.at(entry.image)[model],
                       matches[point]);
    }
  }

  File file_;
  std::span<const Target> targets_;
  const Truth& truth_;
  double overlap_;
  std::vector<Entry> entries_;
  Index candidates_ = 0;
};

/// Collective. Whether pruning has left every detection as it was, of enough for that to mean something.
bool is_lossless(Team& team, const learn::Matches& pruned, const learn::Matches& unpruned) {
  constexpr Index min_detections = 50;
  std::array<Index, 2> counts{std::ssize(unpruned.hits) + std::ssize(unpruned.misses),
                              pruned.hits != unpruned.hits || pruned.misses != unpruned.misses ? 1 : 0};
  team.sum(std::span<Index>(counts));
  return counts[0] >= min_detections && counts[1] == 0;
}

}  // namespace

ScanSettings for_survey(ScanSettings settings, const TuningSettings& tuning) {
  std::vector<float> given(tuning.thresholds.begin(), tuning.thresholds.end());
  std::ranges::sort(given);
  given.erase(std::unique(given.begin(), given.end()), given.end());
  settings.prunes = false;
  settings.surveyed_thresholds = given.empty() ? fine_thresholds() : given;
  return settings;
}

std::vector<Tuning> tune(engine::Context& context, const engine::Source<PlanarImage>& images, Detector& detector,
                         const Truth& truth, double overlap, const TuningSettings& settings,
                         const Path& scratch_folder) {
  auto& team = context.team();
  const auto& targets = detector.targets();
  const auto& surveyed = detector.settings().surveyed_thresholds;
  context.timers().begin_stage("survey");
  Survey survey(scratch_folder, targets, truth, overlap);
  double scanned = 0;
  for_each_scan(context, images, detector, [&](Index image, const Scan& scan) {
    survey.add(image, scan);
    ++scanned;
  });

  context.timers().begin_stage("grid");
  std::array sums{scanned, detector.times().pyramid_seconds, detector.times().scoring_seconds};
  team.sum(std::span<double>(sums));
  const auto tallies = pool_tallies(team, detector);
  Index all_work = 0;
  for (const auto& tally : tallies) all_work += tally.fixed_work + tally.work;
  // The pyramid's time, and the survey's for each unit of work.
  const auto seconds_for = [&](Index work) {
    const double share = static_cast<double>(work) / static_cast<double>(std::max<Index>(all_work, 1));
    return (sums[1] + share * sums[2]) / std::max(1.0, sums[0]);
  };

  std::vector<std::vector<Index>> grids;
  std::vector<float> thresholds;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    grids.push_back(settings.thresholds.empty()
                        ? default_grid(gather_values(team, survey.object_scores[i]), targets[i].prefilter->threshold)
                        : first_indices(std::ssize(surveyed)));
    thresholds.push_back(no_score);
    for (const Index step : grids.back()) thresholds.push_back(surveyed[step]);
  }
  const auto matches = survey.match(context, thresholds);

  std::vector<Tuning> tunings;
  for (std::size_t point = 0; const auto& tally : tallies) {
    Index objects = 0;
    const auto next_point = [&](double pruned, Index work) {
      const auto accuracy = matches[point].pooled(team);
      objects = accuracy.objects;
      return Tuning::Point{thresholds[point++], accuracy.average_precision(), accuracy.recall(), pruned,
                           seconds_for(tally.fixed_work + work)};
    };
    const auto& all_detections = matches[point];
    const auto unpruned = next_point(0, tally.work);
    Tuning tuning{objects, unpruned};
    std::vector<GridPoint> points;
    for (const Index step : grids[tunings.size()]) {
      const bool lossless = is_lossless(team, matches[point], all_detections);
      const auto& own = tuning.grid.emplace_back(next_point(tally.pruned(step), tally.work_left[step]));
      points.push_back({own.average_precision, own.pruned, lossless});
    }
    if (objects > 0)
      tuning.chosen = fastest_point(points, unpruned.average_precision - settings.max_ap_loss, settings.enough_pruned);
    tunings.push_back(std::move(tuning));
  }
  return tunings;
}

}  // namespace tessera::dpm
