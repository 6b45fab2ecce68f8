#include "nn/open_set_tally.hpp"

#include <algorithm>

#include "team/gather.hpp"

namespace tessera::nn {

void OpenSetTally::add(const Prediction& prediction, std::span<const Measures> thresholds, Index truth) {
  const bool is_kept = prediction.is_known(score_, thresholds);
  (truth < 0 ? unknown : known).push_back(prediction.known_score(score_));
  counts_[0] += prediction.predicted(score_) == truth ? 1 : 0;
  counts_[1] += truth >= 0 && is_kept ? 1 : 0;
  counts_[2] += truth < 0 && !is_kept ? 1 : 0;
}

void OpenSetTally::pool(Team& team) {
  team.sum(std::span<Index>(counts_));
  known = gather_values(team, known);
  unknown = gather_values(team, unknown);
}

double area_under_roc(std::vector<float> known, const std::vector<float>& unknown) {
  std::ranges::sort(known);
  double wins = 0;
  for (const float score : unknown) {
    const auto [first_equal, first_above] = std::equal_range(known.begin(), known.end(), score);
    wins += static_cast<double>(known.end() - first_above) + static_cast<double>(first_above - first_equal) / 2;
  }
  return wins / static_cast<double>(known.size() * unknown.size());
}

}  // namespace tessera::nn
