#pragma once

#include <span>
#include <vector>

#include "hsi/regions/score_map.hpp"

namespace tessera::hsi {

/// Pixels that pass the threshold and touch, at a side or a corner.
struct Region {
  Index pixels = 0;
  double sum = 0;  ///< of the scores
  float peak = 0;
  std::int32_t plane = 0;  ///< of the peak
  Index line = 0;          ///< of the peak; the first in reading order, of equal ones
  Index sample = 0;
  Index first_line = 0;
  Index last_line = 0;
  Index first_sample = 0;
  Index last_sample = 0;
};

constexpr Index max_listed_regions = 100'000;

struct FoundRegions {
  Index count = 0;
  std::vector<Region> strongest;  ///< by peak, on the first rank; at most `max_listed_regions`
};

/// Collective. The regions of at least `min_pixels` whose scores are beyond the threshold of their plane.
FoundRegions find_regions(Team& team, ScoreMap& map, std::span<const double> thresholds, Index min_pixels);

}  // namespace tessera::hsi
