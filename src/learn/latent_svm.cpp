#include "learn/latent_svm.hpp"

#include <algorithm>
#include <numeric>

#include "base/random.hpp"

namespace tessera::learn {
namespace {

/// Several partial sums let the compiler use vectors without changing the order of the additions.
template <class Value>
double dot_features(const Value* values, std::span<const std::int16_t> features) {
  constexpr std::size_t width = 32;
  std::array<float, width> sums{};
  std::size_t i = 0;
  for (; i + width <= features.size(); i += width) {
    for (std::size_t k = 0; k < width; ++k) sums[k] += static_cast<float>(values[i + k]) * features[i + k];
  }
  for (; i < features.size(); ++i) sums[0] += static_cast<float>(values[i]) * features[i];
  return std::accumulate(sums.begin(), sums.end(), 0.0) * feature_unit;
}

double score_of(const SvmEntry& entry, std::span<const float> weights) {
  return dot_features(&weights[entry.head.first_weight], entry.features);
}

double product_of(const SvmEntry& a, const SvmEntry& b) {
  return a.head.first_weight == b.head.first_weight ? dot_features(a.features.data(), b.features) * feature_unit : 0;
}

double dot_weights(std::span<const float> a, std::span<const float> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus(), std::multiplies<double>());
}

/// The dual variables of an example's entries add up to at most its cost.
class SvmDual {
 public:
  struct Example {
    std::size_t first;
    std::size_t end;
    double cost;
  };

  SvmDual(std::span<SvmEntry> entries, const SvmSettings& settings, std::size_t size)
      : weights(size), entries_(entries), settings_(settings), unbounded_(settings.bounded.size()) {
    for (const Index index : settings.bounded) weights[index] = std::max(0.0F, settings.lower_bound);
    double room = 0;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      auto& head = entries[i].head;
      if (i == 0 || head.key != entries[i - 1].head.key) {
        room = head.label > 0 ? settings.positive_cost : settings.negative_cost;
        examples.push_back({i, i, room});
      }
      ++examples.back().end;
      squares_.push_back(product_of(entries[i], entries[i]));
      const double start = std::min(std::exchange(head.dual, 0), room);
      room -= start;
      raise(entries[i], start);
    }
  }

  /// Moves dual weight from the entry that needs it least to the one that needs it most. What is left of the cost
  /// counts as one more entry, with no features.
  void improve(const Example& example) {
    constexpr auto spare = static_cast<std::size_t>(-1);
    double available = example.cost;
    for (auto i = example.first; i < example.end; ++i) available -= entries_[i].head.dual;
    std::pair to{0.0, spare};
    std::pair from{available > 1e-12 * example.cost ? 0.0 : INFINITY, spare};
    for (auto i = example.first; i < example.end; ++i) {
      const double slope = 1 - entries_[i].head.label * score_of(entries_[i], weights);
      if (slope > to.first) to = {slope, i};
      if (entries_[i].head.dual > 0 && slope < from.first) from = {slope, i};
    }
    if (!(to.first > from.first)) return;
    double curvature =
        (to.second == spare ? 0 : squares_[to.second]) + (from.second == spare ? 0 : squares_[from.second]);
    if (to.second != spare && from.second != spare)
      curvature -= 2 * product_of(entries_[to.second], entries_[from.second]);
    if (from.second != spare) available = entries_[from.second].head.dual;
    const double step = std::min(available, (to.first - from.first) / std::max(curvature, 1e-12));
    if (to.second != spare) raise(entries_[to.second], step);
    if (from.second != spare) raise(entries_[from.second], -step);
  }

  /// No weights have a lower objective.
  [[nodiscard]] double bound() const {
    double value = -dot_weights(weights, weights) / 2;
    for (const auto& entry : entries_) value += entry.head.dual;
    for (std::size_t k = 0; k < unbounded_.size(); ++k) {
      const double weight = weights[settings_.bounded[k]];
      value += weight * (weight - unbounded_[k]);
    }
    return value;
  }

  std::vector<float> weights;
  std::vector<Example> examples;

 private:
  void raise(SvmEntry& entry, double step) {
    if (step == 0) return;
    entry.head.dual += step;
    const auto factor = static_cast<float>(step * entry.head.label * feature_unit);
    float* own = &weights[entry.head.first_weight];
    for (std::size_t i = 0; i < entry.features.size(); ++i) own[i] += factor * entry.features[i];
    for (std::size_t k = 0; k < unbounded_.size(); ++k) {
      const Index place = settings_.bounded[k] - entry.head.first_weight;
      if (place < 0 || place >= std::ssize(entry.features)) continue;
      unbounded_[k] += factor * entry.features[place];
      own[place] = std::max(static_cast<float>(unbounded_[k]), settings_.lower_bound);
    }
  }

  std::span<SvmEntry> entries_;
  const SvmSettings& settings_;
  std::vector<double> squares_;
  std::vector<double> unbounded_;  ///< what the bounded weights would be
};

/// Where in [0, 1] a convex function is lowest.
template <class Function>
double lowest_point(const Function& value_at) {
  double low = 0;
  double high = 1;
  while (high - low > 1e-3) {
    const double third = (high - low) / 3;
    if (value_at(low + third) < value_at(high - third)) {
      high -= third;
    } else {
      low += third;
    }
  }
  return high;
}

}  // namespace

std::vector<double> solve_svm(std::span<SvmEntry> entries, const SvmSettings& settings, std::vector<float>& weights,
                              const StopFlag& stop) {
  constexpr Index max_moves = 500;
  constexpr int sweeps = 4;
  for (const Index index : settings.bounded) weights[index] = std::max(weights[index], settings.lower_bound);
  for (auto& entry : entries) entry.head.score = score_of(entry, weights);
  SvmDual dual(entries, settings, weights.size());
  std::vector<double> dual_scores;
  for (const auto& entry : entries) dual_scores.push_back(entry.head.score);

  std::array<double, 3> products{dot_weights(weights, weights), 0, 0};
  const auto objective_at = [&](double t) {
    double sum = ((1 - t) * (1 - t) * products[0] + 2 * t * (1 - t) * products[1] + t * t * products[2]) / 2;
    for (const auto& [first, end, cost] : dual.examples) {
      double loss = 0;
      for (auto i = first; i < end; ++i)
        loss = std::max(loss, 1 - entries[i].head.label * std::lerp(entries[i].head.score, dual_scores[i], t));
      sum += cost * loss;
    }
    return sum;
  };

  std::vector objectives{objective_at(0)};
  for (Index move = 0; move < max_moves && objectives.back() - dual.bound() > settings.tolerance * objectives.back();
       ++move) {
    stop.throw_if_set();
    std::vector<SvmDual::Example> active;
    for (const auto& example : dual.examples) {
      bool matters = false;
      for (auto i = example.first; i < example.end; ++i)
        matters = matters || entries[i].head.dual > 0 || entries[i].head.label * dual_scores[i] < 1;
      if (matters) active.push_back(example);
    }
    Random random(settings.seed, Purpose::svm_order, move);
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      for (Index i = std::ssize(active) - 1; i >= 0; --i) {
        std::swap(active[i], active[random.below(i + 1)]);
        dual.improve(active[i]);
      }
    }

    for (std::size_t i = 0; i < entries.size(); ++i) dual_scores[i] = score_of(entries[i], dual.weights);
    products = {dot_weights(weights, weights), dot_weights(weights, dual.weights),
                dot_weights(dual.weights, dual.weights)};
    const double t = lowest_point(objective_at);
    const double objective = objective_at(t);
    if (objective >= objectives.back()) continue;
    objectives.push_back(objective);
    for (std::size_t i = 0; i < weights.size(); ++i)
      weights[i] = std::lerp(weights[i], dual.weights[i], static_cast<float>(t));
    for (std::size_t i = 0; i < entries.size(); ++i)
      entries[i].head.score = std::lerp(entries[i].head.score, dual_scores[i], t);
  }
  return objectives;
}

}  // namespace tessera::learn
