#include "dpm/calibration.hpp"

#include <algorithm>
#include <cmath>

#include "team/gather.hpp"

namespace tessera::dpm {

HeldOutScores score_held_out(engine::Context& context, const engine::Source<PlanarImage>& images, const Truth& truth,
                             const Target& target) {
  constexpr double overlap = 0.5;
  constexpr double pruned_share = 0.97;
  const Sampling sampling{.one_in = target.prefilter ? 64U : 0U};
  const ScanMemory memory(context);
  auto settings = memory.settings(Precision::exact);
  settings.prunes = false;
  Detector detector(context.device(), {target}, settings);

  learn::Matches own;
  std::vector<float> sampled;
  std::vector<HeldOutScores::Hit> hits;
  for_each_image(context, images, [&](Index image, const PlanarImage& planar) {
    auto scan = detector.scan(planar, sampling);
    for (const auto& candidate : scan.candidates) {
      if (target.prefilter && sampling.draws(candidate.component, candidate.position))
        sampled.push_back(candidate.prefilter_score);
    }
    std::erase_if(scan.candidates, [&](const Candidate& candidate) { return candidate.score <= target.threshold; });
    const auto detections = rank_candidates(detector.targets(), scan).front().suppress(overlap);
    for (auto detection = detections.begin();
         const auto verdict : match_detections(scan, detections, truth.at(image).front(), own)) {
      const auto& candidate = scan.candidates[detection++->candidate];
      if (verdict == learn::Verdict::true_positive && target.prefilter)
        hits.push_back({candidate.score, candidate.prefilter_score});
    }
  });

  auto& team = context.team();
  team.sum(std::span(&own.objects, 1));
  HeldOutScores all{{own.objects, gather_values(team, own.hits), gather_values(team, own.misses)},
                    gather_values(team, hits)};
  sampled = gather_values(team, sampled);
  std::ranges::sort(sampled);
  if (!sampled.empty())
    all.pruning_threshold = sampled[static_cast<std::size_t>(pruned_share * static_cast<double>(sampled.size()))];
  return all;
}

float break_even_threshold(const learn::Matches& matches, float lowest) {
  constexpr double blur = 0.1;
  constexpr float step = 1.0F / 64;
  const auto passing = [](const std::vector<float>& scores, float threshold) {
    double count = 0;
    for (const float score : scores) count += 1 / (1 + std::exp((threshold - score) / blur));
    return count;
  };
  float threshold = lowest;
  while (passing(matches.hits, threshold) + passing(matches.misses, threshold) > static_cast<double>(matches.objects))
    threshold += step;
  return threshold;
}

Calibration calibrate(HeldOutScores scores, float lowest) {
  constexpr float prefilter_margin = 0.1F;
  auto& matches = scores.matches;
  // Sorted, the sums do not depend on which rank had which image.
  std::ranges::sort(matches.hits, std::greater());
  std::ranges::sort(matches.misses);
  const learn::PrecisionRecall curve{matches.objects, matches.hits, learn::count_misses(matches.hits, matches.misses)};
  Calibration found{break_even_threshold(matches, lowest), scores.pruning_threshold, matches.objects,
                    curve.average_precision()};
  const auto passing = [&](const std::vector<float>& own) {
    return static_cast<double>(
        std::ranges::count_if(own, [&](float score) { return score > found.working_threshold; }));
  };
  found.precision = passing(matches.hits) / (passing(matches.hits) + passing(matches.misses));
  found.recall = passing(matches.hits) / static_cast<double>(matches.objects);
  for (const auto& hit : scores.hits) {
    if (hit.score > found.working_threshold)
      found.prefilter_threshold = std::min(found.prefilter_threshold, hit.prefilter_score - prefilter_margin);
  }
  return found;
}

}  // namespace tessera::dpm
