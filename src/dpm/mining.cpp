#include "dpm/mining.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "base/matrix.hpp"
#include "dpm/detections.hpp"
#include "learn/average_precision.hpp"

namespace tessera::dpm {
namespace {

/// Intersections over union with a true box.
constexpr double good_overlap = 0.7;
constexpr double max_negative_overlap = 0.4;

/// All that the hypotheses on `box` see of the image. `box` is moved into it.
PlanarImage crop_about(const PlanarImage& planar, Box& box, double cell_px) {
  const auto range = [&](double first, double last, Index length) {
    // A window may be shifted by a fifth of its size. Parts move by two cells, and features take in two more.
    const double margin = (last - first) / 5 + 5 * cell_px;
    const Index start = std::clamp<Index>(std::lround(first - 1 - margin), 0, length - 1);
    return std::pair(start, std::clamp<Index>(std::lround(last + margin), start + 1, length) - start);
  };
  const auto [top, rows] = range(box.y1, box.y2, planar.size.rows);
  const auto [left, columns] = range(box.x1, box.x2, planar.size.columns);
  PlanarImage crop{{rows, columns}, {}};
  for (Index line = 0; line < 3 * rows; ++line) {
    const auto first =
        planar.planes.begin() + (line / rows * planar.size.rows + top + line % rows) * planar.size.columns + left;
    crop.planes.insert(crop.planes.end(), first, first + columns);
  }
  const auto x = static_cast<double>(left);
  const auto y = static_cast<double>(top);
  box = {box.x1 - x, box.y1 - y, box.x2 - x, box.y2 - y};
  return crop;
}

}  // namespace

std::optional<learn::SvmEntry> latent_positive(Detector& detector, const Mixture& mixture, const PlanarImage& planar,
                                               const Box& box) {
  const auto& model = detector.targets().front().model;
  int fewest_cells = model.components().front().window.cells();
  for (const auto& rule : model.components()) fewest_cells = std::min(fewest_cells, rule.window.cells());
  auto within = box.clipped(planar.size);
  if (within.is_empty()) return std::nullopt;
  const auto crop =
      crop_about(planar, within, std::max<double>(model.cell_side_px, std::sqrt(within.area() / fewest_cells)));

  const auto choose = [&](std::span<const Candidate> candidates) {
    std::vector<Index> chosen;
    std::tuple<double, float, double, Position, int> best;
    std::vector<double> cell_areas;
    for (Index i = 0; i < std::ssize(candidates); ++i) {
      const auto& own = candidates[i];
      while (std::ssize(cell_areas) <= own.position.level)
        cell_areas.push_back(std::pow(cell_size_px(model, static_cast<int>(cell_areas.size())), 2));
      // Most hypotheses are far too small.
      if (cell_areas[own.position.level] * model.components()[own.component].window.cells() <
          learn::min_overlap * within.area())
        continue;
      const double overlap = learn::intersection_over_union(window_box(model, own).clipped(crop.size), within);
      const std::tuple merit(std::min(overlap, good_overlap), own.score, overlap, own.position, -own.component);
      if (overlap < learn::min_overlap || merit <= best) continue;
      best = merit;
      chosen = {i};
    }
    return chosen;
  };
  const auto scan = detector.scan(crop, {}, choose);
  if (scan.candidates.empty()) return std::nullopt;
  auto entry = mixture.entry(scan, choose(scan.candidates).front(), model.interval);
  entry.head.label = 1;
  return entry;
}

std::vector<learn::SvmEntry> hard_negatives(Detector& detector, const Mixture& mixture, const PlanarImage& planar,
                                            std::span<const learn::TrueObject> objects, const Sampling& sampling,
                                            Index quota) {
  const auto& model = detector.targets().front().model;
  const auto is_background = [&](const Candidate& candidate) {
    const auto window = window_box(model, candidate).clipped(planar.size);
    return !window.is_empty() && std::ranges::none_of(objects, [&](const learn::TrueObject& object) {
      return object.is_crowd ? learn::intersection(window, object.box) > max_negative_overlap * window.area()
                             : learn::intersection_over_union(window, object.box) > max_negative_overlap;
    });
  };
  const auto choose = [&](std::span<const Candidate> candidates) {
    auto heap = first_indices(std::ssize(candidates));
    const auto is_easier = [&](Index i, Index j) {
      const auto tie_break = [&](const Candidate& own) {
        return std::tuple(position_hash(sampling.key + 1, own.component, own.position), own.position, own.component);
      };
      return candidates[i].score != candidates[j].score ? candidates[i].score < candidates[j].score
                                                        : tie_break(candidates[i]) < tie_break(candidates[j]);
    };
    std::ranges::make_heap(heap, is_easier);
    std::vector<Index> chosen;
    // Neighbours teach little more than one of them does.
    std::set<std::pair<Position, int>> blocks;
    for (; !heap.empty() && std::ssize(chosen) < quota; heap.pop_back()) {
      std::ranges::pop_heap(heap, is_easier);
      const auto& own = candidates[heap.back()];
      const Position block{own.position.level, own.position.y >> 1, own.position.x >> 1};
      if (is_background(own) && blocks.emplace(block, own.component / 2).second) chosen.push_back(heap.back());
    }
    return chosen;
  };
  const auto scan = detector.scan(planar, sampling, choose);
  std::vector<learn::SvmEntry> entries;
  for (const Index chosen : choose(scan.candidates)) {
    const auto& own = scan.candidates[chosen];
    auto& head = entries.emplace_back(mixture.entry(scan, chosen, model.interval)).head;
    head.key = {0, own.position.level, own.position.y, own.position.x, own.component};
    head.label = -1;
    head.score = own.score;
  }
  return entries;
}

}  // namespace tessera::dpm
