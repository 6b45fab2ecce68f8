#pragma once

#include <span>
#include <vector>

#include "dpm/program.hpp"
#include "dpm/scan.hpp"
#include "learn/box.hpp"

// From candidates to boxes, on the host. Threads may share all of it.
namespace tessera::dpm {

using learn::Box;

struct Detection {
  Index candidate;  ///< in its scan
  Box box;          ///< clipped
};

/// The threshold for boxes that will be used as they are. A model's own is for curves of precision against recall, and
/// lets mostly false boxes through.
double working_threshold(const Model& model);

/// Not clipped.
Box window_box(const Model& model, const Candidate& candidate);
Box filter_box(const Model& model, const PlacedFilter& placed);

/// Moves the sides of a clipped window as the places of its filters suggest. The result is not clipped.
Box regressed_box(const Model& model, int component, const Box& window, std::span<const PlacedFilter> placements);

/// The candidates of one model in one image, by falling score.
class Ranking {
 public:
  Ranking(const Model& model, const Scan& scan, std::vector<Index> own);

  /// The best component at each position, less those of which a better one covers more than `overlap`. Candidates whose
  /// pre-filter score does not exceed `prefilter_threshold` take no part.
  [[nodiscard]] std::vector<Detection> suppress(double overlap, float prefilter_threshold = no_score) const;

 private:
  struct Entry {
    Detection detection;
    Index position;  ///< the same for the components at one position
    float prefilter_score;
  };

  ImageSize size_;
  std::vector<Entry> entries_;
};

/// One for each target.
std::vector<Ranking> rank_candidates(std::span<const Target> targets, const Scan& scan);

/// Regresses and clips the boxes of a traced scan's detections, and suppresses again.
std::vector<Detection> regress_boxes(const Model& model, const Scan& scan, std::span<const Detection> detections,
                                     double overlap);

}  // namespace tessera::dpm
