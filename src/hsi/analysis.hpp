#pragma once

#include "hsi/dimensionality.hpp"

namespace tessera::hsi {

/// Collective. Fills in the counts and the band ranking from the moments and the histograms, of a scene or a pool.
Eigensystems analyse(Team& team, const StatisticsSettings& settings, Statistics& statistics,
                     std::vector<std::string>& warnings);

}  // namespace tessera::hsi
