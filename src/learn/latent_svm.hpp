#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/portable.hpp"
#include "team/stop.hpp"

namespace tessera::learn {

/// Features are stored as multiples of this, which takes half the room of floats.
constexpr float feature_unit = 1.0F / 2048;

/// An example at one choice of its latent values.
struct SvmEntry {
  /// Entries with equal keys are one example, whose loss is that of its worst entry.
  using Key = std::array<int, 5>;

  struct Head {
    Key key;
    int label;  ///< 1 or -1
    Index first_weight;
    double dual = 0;   ///< where the solver left it, and starts from
    double score = 0;  ///< under the last weights
  } head;
  std::vector<std::int16_t> features;  ///< for consecutive weights; all others are 0
};

struct SvmSettings {
  double positive_cost = 1;  ///< of an example's hinge loss, beside half the squared length of the weights
  double negative_cost = 1;
  std::vector<Index> bounded{};  ///< these weights stay at `lower_bound` or above
  float lower_bound = 0;
  double tolerance = 0.005;  ///< the solver stops once the objective is proven to be within this share of its minimum
  Index seed = 0;
};

/// Minimises a linear SVM's objective over `entries`, which are sorted by key, by coordinate ascent on its dual. After
/// a few sweeps, `weights` move to the best point on their way to the dual's. Returns the objective at the start and
/// after each such move.
std::vector<double> solve_svm(std::span<SvmEntry> entries, const SvmSettings& settings, std::vector<float>& weights,
                              const StopFlag& stop);

}  // namespace tessera::learn
