#pragma once

#include "hsi/dimensionality.hpp"

namespace tessera::hsi {

/// Collective. Fills in the counts and the band ranking from the moments and the histograms, of a scene or a pool.
void analyse(Team& team, const StatisticsSettings& settings, const Decomposition& decomposition, Statistics& statistics,
             std::vector<std::string>& warnings);

}  // namespace tessera::hsi
