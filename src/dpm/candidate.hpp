#pragma once

#include <compare>

namespace tessera::dpm {

/// The top-left cell of a filter or window, counted from the level's first real cell. Levels count as the model's do.
struct Position {
  int level = 0;
  int y = 0;
  int x = 0;

  auto operator<=>(const Position&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// A hypothesis that was scored: one component at one position.
struct Candidate {
  int model = 0;
  int component = 0;
  Position position;
  float score = 0;
  float prefilter_score = 0;  ///< 0 without a pre-filter
};

/// Where one filter of a candidate lies.
struct PlacedFilter {
  int filter = -1;  ///< -1 fills the list of a candidate that has fewer than the most
  Position position;
  float response = 0;
  float after_deformation = 0;
};

}  // namespace tessera::dpm
