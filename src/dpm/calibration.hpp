#pragma once

#include "dpm/search.hpp"

namespace tessera::dpm {

/// The thresholds of a new model, and how it fared on the images that they come from.
struct Calibration {
  float working_threshold = 0;
  float prefilter_threshold = 0;
  Index objects = 0;
  double average_precision = 0;
  double precision = 0;  ///< at the working threshold, as is the next
  double recall = 0;
};

/// Collective. `images` are annotated, and the target, which has a pre-filter, was not trained on them.
Calibration calibrate(engine::Context& context, const engine::Source<PlanarImage>& images, const Truth& truth,
                      const Target& target);

/// The threshold above `lowest` that gives the best F1, if each score may as well have been a little higher or lower.
/// Where no false positive outscores a true one, it thus lies in the middle of the gap.
float best_threshold(const learn::Matches& matches, float lowest);

}  // namespace tessera::dpm
