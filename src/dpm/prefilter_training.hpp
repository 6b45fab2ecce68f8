#pragma once

#include <span>
#include <vector>

#include "dpm/search.hpp"

namespace tessera::dpm {

struct PrefilterSettings {
  Index examples = 8000;  ///< for each filter, over all rounds
  Index rounds = 2;
  double cost = 0.1;
  double prune = 0.97;  ///< the share of the hypotheses that the stored threshold rejects
  Precision precision = Precision::exact;
  Index seed = 0;
};

/// What the training of one class came to.
struct PrefilterReport {
  Index examples = 0;
  double candidates_kept = 0;
};

/// Collective. Gives each of `targets` a pre-filter, from a set of `images`. Models are dealt to the ranks, each of
/// which reads all images, so that no example has to travel. So every rank needs the whole `truth`.
std::vector<PrefilterReport> train_prefilters(engine::Context& context, const ImagePass& pass, Index images,
                                              const Truth& truth, const PrefilterSettings& settings,
                                              std::span<Target> targets);

}  // namespace tessera::dpm
