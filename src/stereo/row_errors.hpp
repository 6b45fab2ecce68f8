#pragma once

#include <optional>

#include "stereo/grey_pair.hpp"

namespace tessera::stereo {

/// How far apart, under a rig's rectification, the rows are on which the two cameras see the same detail.
class RowErrors {
 public:
  /// Matches a grid of patches of a raw pair, across and up and down. `rig` must have cameras.
  void add(const GreyPair& raw, const Rig& rig);

  /// Of the patches that have a distinct match, in pixels; NaN for none.
  [[nodiscard]] double mean() const;
  /// Whether these rows match, and do so better than `other`'s by more than chance.
  [[nodiscard]] bool is_clearly_less_than(const RowErrors& other) const;

 private:
  [[nodiscard]] double variance_of_mean() const;

  std::vector<double> errors_;
  double pixel_ = 1;  ///< the size of a pixel at the scale of the matching
};

}  // namespace tessera::stereo
