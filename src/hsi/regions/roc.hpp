#pragma once

#include <vector>

#include "hsi/regions/score_map.hpp"

namespace tessera::hsi {

struct Roc {
  Index positives = 0;  ///< pixels of the truth that have a score
  Index negatives = 0;
  /// Mann and Whitney's, with ties halved. It is exact up to 262,144 distinct scores among the positives; beyond that,
  /// scores are rounded until so many are left. NaN without both kinds of pixel.
  double auc = 0;
  /// Some hundred points of the curve, from the strictest threshold on. A score that equals the threshold passes.
  std::vector<double> thresholds;
  std::vector<double> false_alarm_rates;
  std::vector<double> detection_rates;
};

/// Collective. `truth` gives a byte for each pixel, which is not 0 for a target.
Roc roc_of(Team& team, ScoreMap& map, const ReadLines& truth);

}  // namespace tessera::hsi
