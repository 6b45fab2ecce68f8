#include "dpm/search.hpp"

#include <algorithm>

namespace tessera::dpm {

ScanMemory::ScanMemory(engine::Context& context) {
  using engine::Pool;
  auto& budget = context.budget();
  candidates_ = budget.take_up_to(Pool::host, budget.left(Pool::host) / 8);
  // A GPU holds no images in flight, but the models and candidates need room beside the scores.
  const Index on_gpu = std::min(budget.left(Pool::device), context.device().spare_bytes() / 4 * 3);
  scores_ = engine::Device::is_gpu() ? budget.take(Pool::device, on_gpu, "the scores") : budget.take_up_to(Pool::host);
}

void for_each_image(engine::Context& context, const engine::Source<PlanarImage>& source,
                    const std::function<void(Index, const PlanarImage&)>& use) {
  engine::stream(context, source, {}, [&](engine::Batch<PlanarImage>& one) { use(one[0].number, one[0].item); });
}

void for_each_scan(engine::Context& context, const engine::Source<PlanarImage>& source, Detector& detector,
                   const std::function<void(Index, const Scan&)>& use) {
  engine::stream(
      context, source, {},
      [&](engine::Batch<PlanarImage>& one) {
        return engine::Numbered<Scan>{one[0].number, detector.scan(one[0].item)};
      },
      [&](engine::Numbered<Scan>& scanned) { use(scanned.number, std::exchange(scanned.item, {})); });
}

std::vector<learn::Verdict> match_detections(const Scan& scan, std::span<const Detection> detections,
                                             std::span<const learn::TrueObject> objects, learn::Matches& matches) {
  matches.objects += std::ranges::count(objects, false, &learn::TrueObject::difficult);
  learn::Matcher matcher(objects);
  std::vector<learn::Verdict> verdicts;
  for (const auto& [candidate, box] : detections) {
    const auto verdict = verdicts.emplace_back(matcher.match(box));
    if (verdict == learn::Verdict::ignored) continue;
    (verdict == learn::Verdict::true_positive ? matches.hits : matches.misses)
        .push_back(scan.candidates[candidate].score);
  }
  return verdicts;
}

std::vector<PruningTally> pool_tallies(Team& team, Detector& detector) {
  auto tallies = detector.take_tallies();
  for (auto& tally : tallies) {
    for (Index* count : {&tally.hypotheses, &tally.fixed_work, &tally.work}) team.sum(std::span(count, 1));
    team.sum(std::span(tally.survivors));
    team.sum(std::span(tally.work_left));
  }
  return tallies;
}

}  // namespace tessera::dpm
