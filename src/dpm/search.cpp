#include "dpm/search.hpp"

#include <algorithm>
#include <deque>
#include <variant>

#include "base/error.hpp"
#include "engine/skipped_items.hpp"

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

namespace {

using ImageOrScan = std::variant<PlanarImage, Scan>;

/// Lends each reader room for a scan too, of which an item keeps what it fills while it waits for its turn.
void charge_for_scans(engine::Context& context, const Detector& detector, engine::Source<ImageOrScan>& items) {
  // The other half of a core's share is for the detector's own copy.
  const Index for_scan = detector.settings().candidate_bytes / context.threads() / 2;
  const Index room = context.budget().left(engine::Pool::host);
  items.reading.bytes = [for_scan, room, to_read = items.reading.bytes](Index image) {
    // Only an image's own size may get it refused.
    const Index bytes = to_read(image);
    return std::max(bytes, std::min(bytes + for_scan, room));
  };
  items.load = [](const ImageOrScan& item) -> engine::Load {
    if (const auto* planar = std::get_if<PlanarImage>(&item))
      return {1, static_cast<Index>(std::span(planar->planes).size_bytes())};
    const auto& scan = std::get<Scan>(item);
    return {1, bytes_of<Candidate>(std::ssize(scan.candidates)) + bytes_of<PlacedFilter>(std::ssize(scan.placements))};
  };
}

/// The readers scan what they have decoded. An image that needs too much memory for that waits for all cores.
void scan_on_cores(engine::Context& context, const engine::Source<PlanarImage>& source, Detector& detector,
                   const std::function<void(Index, const Scan&)>& use) {
  const bool by_readers =
      source.reading.own.count >= context.threads() && detector.divide_cores(context.team().placement());
  const auto read = [&](Index image) -> ImageOrScan {
    auto planar = source.read(image);
    if (!by_readers) return planar;
    auto scan = with_prefix(source.reading.name(image), [&] { return detector.scan_on_this_core(planar); });
    if (!scan) return planar;
    return *std::move(scan);
  };
  engine::Source<ImageOrScan> items{source.reading, read};
  if (by_readers) items.reading.readers = context.threads();
  if (by_readers && items.reading.bytes) charge_for_scans(context, detector, items);
  const auto stage = [&](engine::Batch<ImageOrScan>& one) {
    auto& [image, item] = one[0];
    if (const auto* planar = std::get_if<PlanarImage>(&item)) item = detector.scan(*planar);
    return engine::Numbered<Scan>{image, std::get<Scan>(std::move(item))};
  };
  engine::stream(context, items, {}, stage,
                 [&](engine::Numbered<Scan>& scanned) { use(scanned.number, std::exchange(scanned.item, {})); });
}

/// Each turn starts an image, and finishes as many earlier ones as that takes.
void scan_on_streams(engine::Context& context, const engine::Source<PlanarImage>& source, Detector& detector,
                     const std::function<void(Index, const Scan&)>& use) {
  const auto& reading = source.reading;
  if (reading.own.count > 1) detector.add_streams(context.team().placement());
  const auto attempt = [&](Index image, const std::function<void()>& work) {
    if (reading.skipped == nullptr) return work();
    reading.skipped->attempt(image, [&] { with_prefix(reading.name(image), work); });
  };
  // The last turn finishes all scans, so it must come even if its image cannot be read.
  auto every_turn = source;
  every_turn.blank = [](Index) { return PlanarImage{}; };

  std::deque<Index> started;
  const auto stage = [&](engine::Batch<PlanarImage>& one) {
    const Index image = one[0].number;
    const auto& planar = one[0].item;
    engine::Batch<Scan> scans;
    const auto finish_one = [&] {
      attempt(started.front(), [&] { scans.push_back({started.front(), detector.finish()}); });
      started.pop_front();
    };
    attempt(image, [&] {
      if (planar.planes.empty()) return;
      while (!detector.can_start(planar.size)) finish_one();
      detector.start(planar);
      started.push_back(image);
    });
    while (!started.empty() && image == reading.own.item(reading.own.count - 1)) finish_one();
    return scans;
  };
  engine::stream(context, every_turn, {}, stage, [&](engine::Batch<Scan>& scans) {
    for (auto& [image, scan] : scans) use(image, std::exchange(scan, {}));
  });
}

}  // namespace

void for_each_scan(engine::Context& context, const engine::Source<PlanarImage>& source, Detector& detector,
                   const std::function<void(Index, const Scan&)>& use) {
  (engine::Device::is_gpu() ? scan_on_streams : scan_on_cores)(context, source, detector, use);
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
