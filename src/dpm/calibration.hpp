#pragma once

#include "dpm/search.hpp"

namespace tessera::dpm {

/// How a model fares on annotated images that it was not trained on. Every rank has all of it.
struct HeldOutScores {
  /// A true positive.
  struct Hit {
    float score;
    float prefilter_score;
  };

  learn::Matches matches;
  // These two are only for a model with a pre-filter.
  std::vector<Hit> hits;
  float pruning_threshold = no_score;  ///< the pre-filter's score that 97% of all hypotheses stay under
};

/// Collective.
HeldOutScores score_held_out(engine::Context& context, const engine::Source<PlanarImage>& images, const Truth& truth,
                             const Target& target);

/// The thresholds of a new model, and how they fare on the scores that they come from.
struct Calibration {
  float working_threshold = 0;
  float prefilter_threshold = 0;
  Index objects = 0;
  double average_precision = 0;
  double precision = 0;  ///< at the working threshold, as is the next
  double recall = 0;
};

/// The scores are of detections above `lowest`.
Calibration calibrate(HeldOutScores scores, float lowest);

/// The threshold, from `lowest` up, that as many detections pass as there are objects, so that precision equals recall.
/// The best F1 lies near it, but on so flat a peak that a few dozen objects do not show where. Each score may as well
/// have been a little higher or lower, so where true and false positives do not mingle, it lies in the gap's middle.
float break_even_threshold(const learn::Matches& matches, float lowest);

}  // namespace tessera::dpm
