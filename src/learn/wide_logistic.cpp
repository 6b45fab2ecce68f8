#include "learn/wide_logistic.hpp"

#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "base/random.hpp"

namespace tessera::learn {
namespace {

float wide_dot(std::span<const float> one, std::span<const float> other) {
  float sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(16)
  for (std::size_t k = 0; k < one.size(); ++k) sum += one[k] * other[k];
  return sum;
}

/// At the optimum, an example's dual is the probability of the wrong label. Changing it moves the example's margin by
/// `gain` times as much, so the new margin is the root of a rising function, between those of a dual of 0 and of 1.
double best_dual(double dual, double margin, double gain) {
  constexpr int bisections = 16;
  double low = margin - gain * dual;
  double high = low + gain;
  double best = dual;
  for (int i = 0; i < bisections; ++i) {
    const double middle = (low + high) / 2;
    best = 1 / (1 + std::exp(middle));
    (middle < margin + gain * (best - dual) ? low : high) = middle;
  }
  return best;
}

}  // namespace

LinearModel train_wide_logistic(std::span<const std::span<const float>> rows, std::span<const double> targets,
                                double cost) {
  constexpr Index max_passes = 100;
  constexpr double tolerance = 0.002;  // of the mean change of a dual in a pass
  const Index count = std::ssize(rows);
  LinearModel model{std::vector<float>(rows.front().size())};
  std::vector<double> duals(count);
  std::vector<double> gains;
  for (const auto row : rows) gains.push_back(cost * (wide_dot(row, row) + 1));
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (Index pass = 0; pass < max_passes; ++pass) {
    Random random(0, Purpose::svm_order, pass);
    for (Index i = count - 1; i > 0; --i) std::swap(order[i], order[random.below(i + 1)]);
    double moved = 0;
    for (const Index i : order) {
      const auto row = rows[i];
      const double margin = targets[i] * (wide_dot(model.weights, row) + model.bias);
      const double change = best_dual(duals[i], margin, gains[i]) - duals[i];
      duals[i] += change;
      moved += std::abs(change);
      const auto step = static_cast<float>(cost * change * targets[i]);
      float* const weights = model.weights.data();
#pragma omp simd
      for (std::size_t k = 0; k < row.size(); ++k) weights[k] += step * row[k];
      model.bias += step;
    }
    if (moved < tolerance * static_cast<double>(count)) break;
  }
  return model;
}

}  // namespace tessera::learn
