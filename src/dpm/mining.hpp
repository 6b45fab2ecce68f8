#pragma once

#include <optional>
#include <span>
#include <vector>

#include "dpm/detector.hpp"
#include "dpm/mixture.hpp"

// The examples of one image. `detector` has one target, which is a `Mixture::model`, and traces parts.
namespace tessera::dpm {

/// The hypothesis that scores highest among those that overlap `box` well, or else the one that overlaps it most.
/// Nothing if none would count as its detection. The target's threshold must let all hypotheses through.
std::optional<learn::SvmEntry> latent_positive(Detector& detector, const Mixture& mixture, const PlanarImage& planar,
                                               const learn::Box& box);

/// At most `quota` of the best hypotheses that miss all `objects`, of those that pass the target's threshold or that
/// `sampling` draws.
std::vector<learn::SvmEntry> hard_negatives(Detector& detector, const Mixture& mixture, const PlanarImage& planar,
                                            std::span<const learn::TrueObject> objects, const Sampling& sampling,
                                            Index quota);

}  // namespace tessera::dpm
