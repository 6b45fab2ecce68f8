#pragma once

#include <cmath>
#include <limits>
#include <mutex>
#include <vector>

#include "base/cube.hpp"
#include "base/progress.hpp"
#include "hsi/measurement.hpp"
#include "team/team.hpp"

namespace tessera::hsi {

/// Of a band's valid stored values.
struct BandTally {
  double min = HUGE_VAL;
  double max = -HUGE_VAL;
  double sum = 0;
  Index count = 0;

  [[nodiscard]] bool varies() const { return min < max; }
};

/// Tallies bands on the host, as their lines are read. Several threads may add lines at once.
class BandSurvey {
 public:
  explicit BandSurvey(const Cube& cube) : cube_(cube), tallies_(cube.layout.bands) {}

  /// Of each line, it takes at most the first `max_samples`.
  void add(const std::byte* samples, Index lines, const std::vector<Index>& bands,
           Index max_samples = std::numeric_limits<Index>::max());
  /// Widens these bands' ranges to their (negated min, max) `bounds`.
  void add_bounds(const std::vector<Index>& bands, const std::vector<double>& bounds);
  /// Collective. Merges the ranges of all ranks; sums and counts stay this rank's.
  void merge_ranges(Team& team);

  [[nodiscard]] const BandTally& of(Index band) const { return tallies_[band]; }
  /// The bands that are not flagged and have been seen to vary, or not to.
  [[nodiscard]] std::vector<Index> unflagged_bands(bool varying) const;
  [[nodiscard]] DroppedBands dropped_bands() const;

 private:
  const Cube& cube_;
  std::mutex mutex_;
  std::vector<BandTally> tallies_;
};

/// What `unmix --screen off` would make of a cube, found on the host alone.
struct CubeScan {
  double sum = 0;  ///< of all finite stored values, no-data included
  DroppedBands dropped;
  Index bands_used = 0;
  Index pixels_used = 0;
};

CubeScan scan_cube(const Cube& cube, Progress& progress);

}  // namespace tessera::hsi
