#pragma once

#include <span>
#include <vector>

#include "nn/model.hpp"

namespace tessera::nn {

enum class Score { dropout, softmax, logit, distance };
constexpr std::array<const char*, 4> score_names = {"dropout", "softmax", "logit", "distance"};
constexpr Index default_passes = 32;

struct Verdict {
  std::vector<float> probabilities;  ///< with no dropout
  Index best = 0;                    ///< by those
  Index voted = 0;                   ///< by the passes with dropout
  Measures measures{};

  [[nodiscard]] Index predicted(Score score) const { return score == Score::dropout ? voted : best; }
  [[nodiscard]] float known_score(Score score) const;
  [[nodiscard]] bool is_known(Score score, std::span<const Measures> thresholds) const;
};

/// The last layer, run once as it is and again for each pass of dropout. Every image meets the same masks, so its
/// verdict does not depend on its place in a set.
class Judge {
 public:
  /// `classifier` must outlive the judge.
  Judge(const Classifier& classifier, Index passes, Index seed);

  /// `hidden` is (image, unit).
  [[nodiscard]] std::vector<Verdict> judge(std::span<const float> hidden, int threads) const;

 private:
  [[nodiscard]] Verdict judge_one(std::span<const float> hidden) const;

  const Classifier& classifier_;
  Index passes_;
  std::vector<float> masks_;
};

/// Scales each row of `units` values to length 1.
void to_unit_length(std::span<float> rows, Index units);

/// For each class, the least measures that keep the share `keep` of the held-out images.
std::vector<Measures> find_thresholds(const Classifier& classifier, double keep);

/// The chance that a known image scores above an unknown one, with ties as halves; NaN if either kind is missing.
double area_under_roc(std::vector<double> known, const std::vector<double>& unknown);

}  // namespace tessera::nn
