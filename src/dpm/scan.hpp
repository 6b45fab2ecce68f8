#pragma once

#include <functional>
#include <span>
#include <vector>

#include "dpm/kernels/responses.hpp"
#include "dpm/kernels/rules.hpp"

namespace tessera::dpm {

struct ScanSettings {
  Precision precision = Precision::exact;
  bool traces_parts = false;
  /// If false, every hypothesis is scored in full, and pre-filters only add their scores to the candidates.
  bool prunes = true;
  /// Ascending. Without pruning, what each of these pre-filter thresholds would leave is counted.
  std::vector<float> surveyed_thresholds{};
  Index device_bytes = 0;     ///< for features and scores
  Index candidate_bytes = 0;  ///< for those of one image

  bool operator==(const ScanSettings&) const = default;
};

/// Picks among some of an image's candidates, by their places in the list. It is called for each part of the pyramid
/// that is scored at once, which has whole levels.
using ChooseCandidates = std::function<std::vector<Index>(std::span<const Candidate>)>;

/// The candidates of one image, in no order. One position may appear with several components.
struct Scan {
  ImageSize size;
  std::vector<Candidate> candidates;
  int max_placements = 0;  ///< 0 unless parts are traced
  std::vector<PlacedFilter> placements;
  std::vector<std::vector<Filter>> windows{};  ///< of chosen candidates: the features under each placement

  /// The root first, in the order of the rules.
  [[nodiscard]] std::span<const PlacedFilter> placements_of(Index candidate) const {
    auto own = std::span(placements).subspan(candidate * max_placements, max_placements);
    while (!own.empty() && own.back().filter < 0) own = own.first(own.size() - 1);
    return own;
  }
};

}  // namespace tessera::dpm
