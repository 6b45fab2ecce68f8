#include "dpm/detections.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace tessera::dpm {
namespace {

Box box_at(const Model& model, Position corner, Extent size) {
  // A level's first cell is the second of its image, whose first pixel is 1.
  const double cell_px = cell_size_px(model, corner.level);
  const double x1 = (corner.x + 1) * cell_px + 1;
  const double y1 = (corner.y + 1) * cell_px + 1;
  return {x1, y1, x1 + size.columns * cell_px - 1, y1 + size.rows * cell_px - 1};
}

/// Takes detections from the best down, and keeps those that no better one covers. Each is held only against those in
/// the squares that it touches, so that the time grows with an image's area and not with its square.
class Suppression {
 public:
  Suppression(ImageSize size, double overlap)
      : overlap_(overlap), columns_(size.columns / square_px + 1), squares_((size.rows / square_px + 1) * columns_) {}

  void offer(const Detection& detection) {
    const auto& box = detection.box;
    if (box.is_empty()) return;
    const auto covers = [&](const Box& better) {
      const double shared = learn::intersection(better, box);
      return shared > 0 && shared / box.area() > overlap_;
    };
    bool is_covered = false;
    for_each_square(
        box, [&](const std::vector<Box>& boxes) { is_covered = is_covered || std::ranges::any_of(boxes, covers); });
    if (is_covered) return;
    for_each_square(box, [&](std::vector<Box>& boxes) { boxes.push_back(box); });
    kept.push_back(detection);
  }

  std::vector<Detection> kept;

 private:
  static constexpr Index square_px = 512;

  /// A clipped box runs from x1 - 1 to x2, between the image's edges.
  template <class Visit>
  void for_each_square(const Box& box, const Visit& visit) {
    const auto square = [](double place) { return static_cast<Index>(place) / square_px; };
    for (Index row = square(box.y1 - 1); row <= square(box.y2); ++row) {
      for (Index column = square(box.x1 - 1); column <= square(box.x2); ++column)
        visit(squares_[row * columns_ + column]);
    }
  }

  double overlap_;
  Index columns_;
  std::vector<std::vector<Box>> squares_;
};

}  // namespace

double working_threshold(const Model& model) {
  // The scores of a class that was hard to learn crowd about the SVM's margin of -1, true and false ones alike. The
  // wider they spread, the lower a model's own threshold lies and the higher its best one, so the one mirrors the
  // other. These constants give the best mean F1 over the classes of PASCAL VOC, as bench/detect.py checks.
  constexpr double mirror = -0.92;
  constexpr double highest = -0.4;
  return model.working_threshold.value_or(std::max(model.threshold, std::min(2 * mirror - model.threshold, highest)));
}

Box window_box(const Model& model, const Candidate& candidate) {
  const auto& rule = model.components()[candidate.component];
  const auto [level, y, x] = candidate.position;
  return box_at(model, {level, y - rule.shift.rows, x - rule.shift.columns}, rule.window);
}

Box filter_box(const Model& model, const PlacedFilter& placed) {
  return box_at(model, placed.position, model.filters[placed.filter].size);
}

Box regressed_box(const Model& model, int component, const Box& window, std::span<const PlacedFilter> placements) {
  const double width = window.x2 - window.x1;
  const double height = window.y2 - window.y1;
  if (width <= 0 || height <= 0) return window;
  std::vector<PlacedFilter> by_filter(placements.begin(), placements.end());
  std::ranges::stable_sort(by_filter, {}, &PlacedFilter::filter);
  std::vector<double> offsets;
  for (const auto& placed : by_filter) {
    const auto box = filter_box(model, placed);
    offsets.push_back((box.x1 + box.x2 - window.x1 - window.x2) / 2 / width);
    offsets.push_back((box.y1 + box.y2 - window.y1 - window.y2) / 2 / height);
  }
  offsets.push_back(1);
  const auto move = [&](int side) {
    return std::inner_product(offsets.begin(), offsets.end(), model.box_regressions[component][side].begin(), 0.0);
  };
  return {window.x1 + move(0) * width, window.y1 + move(1) * height, window.x2 + move(2) * width,
          window.y2 + move(3) * height};
}

Ranking::Ranking(const Model& model, const Scan& scan, std::vector<Index> own) : size_(scan.size) {
  const auto& all = scan.candidates;
  std::ranges::sort(own, {}, [&](Index i) { return std::tie(all[i].position, all[i].component); });
  entries_.reserve(own.size());
  for (const Index i : own) {
    const bool same_place = !entries_.empty() && all[entries_.back().detection.candidate].position == all[i].position;
    entries_.push_back({{i, window_box(model, all[i]).clipped(scan.size)},
                        same_place ? entries_.back().position : std::ssize(entries_),
                        all[i].prefilter_score});
  }
  std::ranges::stable_sort(entries_, std::greater(),
                           [&](const Entry& entry) { return all[entry.detection.candidate].score; });
}

std::vector<Detection> Ranking::suppress(double overlap, float prefilter_threshold) const {
  Suppression suppression(size_, overlap);
  std::vector<bool> taken(entries_.size());
  for (const auto& [detection, position, prefilter_score] : entries_) {
    if (!(prefilter_score > prefilter_threshold) || taken[position]) continue;
    taken[position] = true;
    suppression.offer(detection);
  }
  return std::move(suppression.kept);
}

std::vector<Ranking> rank_candidates(std::span<const Target> targets, const Scan& scan) {
  std::vector<std::vector<Index>> own(targets.size());
  for (Index i = 0; const auto& candidate : scan.candidates) own[candidate.model].push_back(i++);
  std::vector<Ranking> rankings;
  for (std::size_t i = 0; i < targets.size(); ++i) rankings.emplace_back(targets[i].model, scan, std::move(own[i]));
  return rankings;
}

std::vector<Detection> regress_boxes(const Model& model, const Scan& scan, std::span<const Detection> detections,
                                     double overlap) {
  Suppression suppression(scan.size, overlap);
  for (const auto& [candidate, window] : detections) {
    const auto box = regressed_box(model, scan.candidates[candidate].component, window, scan.placements_of(candidate));
    suppression.offer({candidate, box.clipped(scan.size)});
  }
  return std::move(suppression.kept);
}

}  // namespace tessera::dpm
