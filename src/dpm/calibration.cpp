#include "dpm/calibration.hpp"

#include <algorithm>
#include <cmath>

#include "team/gather.hpp"

namespace tessera::dpm {

float best_threshold(const learn::Matches& matches, float lowest) {
  constexpr double blur = 0.1;
  constexpr float step = 1.0F / 64;
  constexpr float highest = 2;
  std::pair best{0.0, lowest};
  for (int steps = 0; lowest + static_cast<float>(steps) * step < highest; ++steps) {
    const float threshold = lowest + static_cast<float>(steps) * step;
    const auto passing = [&](const std::vector<float>& scores) {
      double count = 0;
      for (const float score : scores) count += 1 / (1 + std::exp((threshold - score) / blur));
      return count;
    };
    const double hits = passing(matches.hits);
    const double f1 = 2 * hits / (hits + passing(matches.misses) + static_cast<double>(matches.objects));
    if (f1 > best.first) best = {f1, threshold};
  }
  return best.second;
}

Calibration calibrate(engine::Context& context, const engine::Source<PlanarImage>& images, const Truth& truth,
                      const Target& target) {
  constexpr double overlap = 0.5;
  constexpr double pruned_share = 0.97;
  constexpr float prefilter_margin = 0.1F;
  const Sampling sampling{.one_in = 64};
  const ScanMemory memory(context);
  auto settings = memory.settings(Precision::exact);
  settings.prunes = false;
  Detector detector(context.device(), {target}, settings);

  learn::Matches own;
  std::vector<float> sampled;
  std::vector<std::array<float, 2>> of_hits;  // the model's score, and the pre-filter's
  for_each_image(context, images, [&](Index image, const PlanarImage& planar) {
    auto scan = detector.scan(planar, sampling);
    for (const auto& candidate : scan.candidates) {
      if (sampling.draws(candidate.component, candidate.position)) sampled.push_back(candidate.prefilter_score);
    }
    std::erase_if(scan.candidates, [&](const Candidate& candidate) { return candidate.score <= target.threshold; });
    const auto detections = rank_candidates(detector.targets(), scan).front().suppress(overlap);
    for (auto detection = detections.begin();
         const auto verdict : match_detections(scan, detections, truth.at(image).front(), own)) {
      const auto& candidate = scan.candidates[detection++->candidate];
      if (verdict == learn::Verdict::true_positive) of_hits.push_back({candidate.score, candidate.prefilter_score});
    }
  });

  auto& team = context.team();
  const auto accuracy = own.pooled(team);
  learn::Matches all{accuracy.objects, accuracy.hits, gather_values(team, own.misses)};
  std::ranges::sort(all.misses);
  Calibration found{best_threshold(all, target.threshold), no_score, all.objects, accuracy.average_precision()};
  const auto passing = [&](const std::vector<float>& scores) {
    return static_cast<double>(
        std::ranges::count_if(scores, [&](float score) { return score > found.working_threshold; }));
  };
  found.precision = passing(all.hits) / (passing(all.hits) + passing(all.misses));
  found.recall = passing(all.hits) / static_cast<double>(all.objects);

  sampled = gather_values(team, sampled);
  std::ranges::sort(sampled);
  if (!sampled.empty())
    found.prefilter_threshold = sampled[static_cast<std::size_t>(pruned_share * static_cast<double>(sampled.size()))];
  for (const auto& [score, prefilter_score] : gather_values(team, of_hits)) {
    if (score > found.working_threshold)
      found.prefilter_threshold = std::min(found.prefilter_threshold, prefilter_score - prefilter_margin);
  }
  return found;
}

}  // namespace tessera::dpm
