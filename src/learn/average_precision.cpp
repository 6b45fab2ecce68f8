#include "learn/average_precision.hpp"

#include <cmath>
#include <numeric>

#include "team/gather.hpp"

namespace tessera::learn {
namespace {

double ratio(Index part, Index whole) {
  return whole == 0 ? NAN : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

Verdict Matcher::match(const Box& detection) {
  const auto overlap = [&](const TrueObject& object) {
    return object.is_crowd ? 0 : intersection_over_union(object.box, detection);
  };
  const auto nearest = std::ranges::max_element(objects_, {}, overlap);
  if (nearest != objects_.end() && overlap(*nearest) >= min_overlap) {
    if (nearest->difficult) return Verdict::ignored;
    if (!taken_[nearest - objects_.begin()]) {
      taken_[nearest - objects_.begin()] = true;
      return Verdict::true_positive;
    }
  }
  // COCO's rule: a crowd excuses any number of detections, by the share of each one's own area that it covers.
  const auto covers = [&](const TrueObject& object) {
    return object.is_crowd && intersection(object.box, detection) >= min_overlap * detection.area();
  };
  return std::ranges::any_of(objects_, covers) ? Verdict::ignored : Verdict::false_positive;
}

std::vector<Index> count_misses(std::span<const float> hits, std::span<const float> misses) {
  std::vector<Index> counts(hits.size() + 1);
  for (const float miss : misses) ++counts[std::ranges::lower_bound(hits, miss, std::greater()) - hits.begin()];
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  return counts;
}

double PrecisionRecall::precision_at(Index hit) const { return ratio(hit + 1, hit + 1 + misses[hit]); }
double PrecisionRecall::recall_at(Index hit) const { return ratio(hit + 1, objects); }
double PrecisionRecall::precision() const { return ratio(true_positives(), true_positives() + false_positives()); }

double PrecisionRecall::average_precision() const {
  if (objects == 0) return NAN;
  constexpr Index steps = 10;
  double best = 0;
  double sum = 0;
  for (Index step = steps, hit = true_positives() - 1; step >= 0; --step) {
    // In whole numbers, since a recall of 3 in 10 must reach 0.3.
    for (; hit >= 0 && steps * (hit + 1) >= step * objects; --hit) best = std::max(best, precision_at(hit));
    sum += best;
  }
  return sum / (steps + 1);
}

void Matches::add(const Matches& other) {
  objects += other.objects;
  hits.insert(hits.end(), other.hits.begin(), other.hits.end());
  misses.insert(misses.end(), other.misses.begin(), other.misses.end());
}

PrecisionRecall Matches::pooled(Team& team) const {
  PrecisionRecall all{objects, gather_values(team, hits), {}};
  team.sum(std::span(&all.objects, 1));
  std::ranges::sort(all.hits, std::greater());
  all.misses = count_misses(all.hits, misses);
  team.sum(std::span(all.misses));
  return all;
}

double mean_of_known(std::span<const double> values) {
  const auto known = std::ranges::count_if(values, [](double value) { return !std::isnan(value); });
  const auto add = [](double sum, double value) { return std::isnan(value) ? sum : sum + value; };
  return known > 0 ? std::accumulate(values.begin(), values.end(), 0.0, add) / static_cast<double>(known) : NAN;
}

}  // namespace tessera::learn
