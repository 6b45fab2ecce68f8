#pragma once

#include <span>
#include <vector>

#include "nn/open_set.hpp"
#include "team/team.hpp"

namespace tessera::nn {

/// How one score fares against the true classes. A share of no images is NaN.
class OpenSetTally {
 public:
  /// Each image's score is kept for the AUROC, and gathered.
  static constexpr Index bytes_per_image = 16;

  explicit OpenSetTally(Score score) : score_(score) {}

  /// `truth` is -1 for an image of an unknown class.
  void add(const Prediction& prediction, std::span<const Measures> thresholds, Index truth);
  /// Collective. Adds up the ranks' tallies.
  void pool(Team& team);

  [[nodiscard]] double accuracy() const { return share(counts_[0], known); }
  [[nodiscard]] double known_kept() const { return share(counts_[1], known); }
  [[nodiscard]] double unknown_rejected() const { return share(counts_[2], unknown); }

  /// The scores of each kind of image.
  std::vector<float> known;
  std::vector<float> unknown;

 private:
  static double share(Index count, const std::vector<float>& of) {
    return static_cast<double>(count) / static_cast<double>(of.size());
  }

  Score score_;
  std::array<Index, 3> counts_{};
};

/// The chance that a known image scores above an unknown one, with ties as halves; NaN if either kind is missing.
double area_under_roc(std::vector<float> known, const std::vector<float>& unknown);

}  // namespace tessera::nn
