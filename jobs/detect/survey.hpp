#pragma once

#include <span>
#include <vector>

#include "dpm/threshold_grid.hpp"
#include "jobs/detect/evaluation.hpp"

namespace tessera::detect {

/// The candidates of an unpruned pass with their pre-filter scores, from which any threshold's detections follow. They
/// wait in a scratch file.
class Survey {
 public:
  Survey(const Path& scratch_folder, std::span<const dpm::Target> targets, const Truth& truth, double overlap);

  void add(Index image, const dpm::Scan& scan);

  /// Collective. For the objects of one class, in no order.
  [[nodiscard]] std::vector<dpm::ObjectScores> object_scores(Team& team, Index model) const;

  /// Collective. Suppresses and matches again for each of `thresholds` (class, step), in whose order it answers.
  [[nodiscard]] std::vector<learn::PrecisionRecall> evaluate(Team& team, std::span<const float> thresholds) const;

 private:
  struct Entry {
    Index image;
    ImageSize size;
    Index first_candidate;
    Index candidates;
  };

  void judge(const Entry& entry, std::span<const float> thresholds, std::span<Judged> judged) const;

  File file_;
  std::span<const dpm::Target> targets_;
  const Truth& truth_;
  double overlap_;
  std::vector<Entry> entries_;
  Index candidates_ = 0;
  std::vector<std::vector<dpm::ObjectScores>> object_scores_;
};

}  // namespace tessera::detect
