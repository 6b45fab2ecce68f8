#pragma once

#include <optional>
#include <vector>

#include "base/georeference.hpp"
#include "base/lines.hpp"
#include "team/team.hpp"

namespace tessera::hsi {

/// Adds up maps of fractions as they are written. A pixel counts where its first fraction is not NaN.
class CoverTally {
 public:
  /// The tiles start with so many `fractions`, and their residual is the plane after those.
  CoverTally(Index fractions, Index samples, std::optional<Georeference> place)
      : fractions_(fractions), samples_(samples), place_(std::move(place)), sums_(2 * fractions + 2) {}

  /// `write`, after a look at each tile. This object must outlive it.
  WriteLines before(WriteLines write);
  /// Collective.
  void pool(Team& team) { team.sum(std::span(sums_)); }

  [[nodiscard]] Index pixels() const { return static_cast<Index>(sums_.back()); }
  // These are in single precision, as the maps are, which hides the order in which the ranks' sums were added.
  [[nodiscard]] double mean(Index fraction) const;
  /// NaN unless the image lies on a grid in metres or degrees.
  [[nodiscard]] double area_m2(Index fraction) const;
  [[nodiscard]] double rms_residual() const;

 private:
  Index fractions_;
  Index samples_;
  std::optional<Georeference> place_;
  std::vector<double> sums_;  ///< of each fraction, of each one's area, of the squared residual, and of the pixels
};

}  // namespace tessera::hsi
