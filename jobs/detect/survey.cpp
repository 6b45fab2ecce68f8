#include "jobs/detect/survey.hpp"

#include <algorithm>
#include <utility>

#include "base/parallel.hpp"
#include "team/gather.hpp"
#include "team/team.hpp"

namespace tessera::detect {

Survey::Survey(const Path& scratch_folder, std::span<const dpm::Target> targets, const Truth& truth, double overlap)
    : file_(File::scratch(scratch_folder)),
      targets_(targets),
      truth_(truth),
      overlap_(overlap),
      object_scores_(targets.size()) {}

void Survey::add(Index image, const dpm::Scan& scan) {
  if (!truth_.has(image)) return;
  entries_.push_back({image, scan.size, candidates_, std::ssize(scan.candidates)});
  file_.write(bytes_of<dpm::Candidate>(candidates_), std::as_bytes(std::span(scan.candidates)));
  candidates_ += std::ssize(scan.candidates);

  for (int index = 0; index < std::ssize(targets_); ++index) {
    const auto& model = targets_[index].model;
    for (const auto& [box, difficult, is_crowd] : truth_.objects(image, model)) {
      std::pair best_detection{dpm::no_score, dpm::no_score};
      float best = dpm::no_score;
      for (const auto& candidate : scan.candidates) {
        if (candidate.model != index) continue;
        if (learn::intersection_over_union(dpm::window_box(model, candidate).clipped(scan.size), box) <
            learn::min_overlap)
          continue;
        best_detection = std::max(best_detection, {candidate.score, candidate.prefilter_score});
        best = std::max(best, candidate.prefilter_score);
      }
      if (!difficult && best > dpm::no_score) object_scores_[index].push_back({best_detection.second, best});
    }
  }
}

std::vector<dpm::ObjectScores> Survey::object_scores(Team& team, Index model) const {
  return gather_values(team, object_scores_[model]);
}

void Survey::judge(const Entry& entry, std::span<const float> thresholds, std::span<Judged> judged) const {
  dpm::Scan scan{entry.size, std::vector<dpm::Candidate>(entry.candidates), 0, {}};
  file_.read(bytes_of<dpm::Candidate>(entry.first_candidate), std::as_writable_bytes(std::span(scan.candidates)));
  const auto rankings = dpm::rank_candidates(targets_, scan);
  const auto steps = thresholds.size() / targets_.size();
  for (std::size_t model = 0; model < targets_.size(); ++model) {
    const auto objects = truth_.objects(entry.image, targets_[model].model);
    for (auto point = model * steps; point < (model + 1) * steps; ++point) {
      judged[point].add(scan, rankings[model].suppress(overlap_, thresholds[point]), objects);
    }
  }
}

std::vector<learn::PrecisionRecall> Survey::evaluate(Team& team, std::span<const float> thresholds) const {
  const int threads = team.placement().threads;
  std::vector shares(threads, std::vector<Judged>(thresholds.size()));
  Workers workers(threads);
  run_each(workers, threads, [&](Index thread) {
    for (std::size_t i = thread; i < entries_.size(); i += threads) judge(entries_[i], thresholds, shares[thread]);
  });
  for (auto& share : std::span(shares).subspan(1)) {
    for (std::size_t point = 0; point < share.size(); ++point)
      shares.front()[point].add(std::exchange(share[point], {}));
  }
  return pool_judgements(team, shares.front());
}

}  // namespace tessera::detect
