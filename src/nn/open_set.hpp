#pragma once

#include <span>
#include <vector>

#include "nn/model.hpp"

namespace tessera::nn {

enum class Score { dropout, softmax, logit, distance };
constexpr std::array<const char*, 4> score_names = {"dropout", "softmax", "logit", "distance"};
constexpr Index default_passes = 32;
/// Anything nearer is rounding, which must not decide between copies of one image.
constexpr float min_square_distance = 1e-4F;

struct Prediction {
  std::vector<float> probabilities;  ///< with no dropout
  Index best = 0;                    ///< by those
  Index voted = 0;                   ///< by the passes with dropout
  Measures measures{};
  bool is_featureless = false;  ///< and so unknown by any score

  [[nodiscard]] Index predicted(Score score) const { return score == Score::dropout ? voted : best; }
  [[nodiscard]] float known_score(Score score) const;
  [[nodiscard]] bool is_known(Score score, std::span<const Measures> thresholds) const;
};

/// The last layer, run once as it is and again for each pass of dropout. Every image gets the same masks, so its
/// prediction does not depend on its place in a set.
class OpenSetHead {
 public:
  /// `classifier` must outlive the head.
  OpenSetHead(const Classifier& classifier, Index passes, Index seed);

  /// `hidden` is (image, unit).
  [[nodiscard]] std::vector<Prediction> predict(std::span<const float> hidden, int threads) const;

 private:
  [[nodiscard]] Prediction predict_one(std::span<const float> hidden) const;

  /// (point, unit) rows, and their products with the precision matrix.
  struct Points {
    std::vector<float> plain;
    std::vector<float> weighted;
  };
  [[nodiscard]] Points weigh(std::vector<float> rows) const;
  /// The Mahalanobis distance from one `point` to the nearest of `others`; infinite if there are none.
  [[nodiscard]] static float distance_between(const Points& point, const Points& others);
  /// To the nearest centre, over the `probability` of the best class.
  [[nodiscard]] float distance_of(std::span<const float> hidden, float probability) const;

  const Classifier& classifier_;
  Index passes_;
  std::vector<float> masks_;
  Points centres_;
  Points unknown_;
};

/// The product of each (point, unit) row with the precision matrix.
std::vector<float> times_precision(const Classifier& classifier, std::span<const float> rows);

/// Scales each row of `units` values to length 1.
void to_unit_length(std::span<float> rows, Index units);

}  // namespace tessera::nn
