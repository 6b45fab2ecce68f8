#pragma once

#include <optional>
#include <vector>

#include "base/file.hpp"
#include "dpm/search.hpp"

namespace tessera::dpm {

struct TuningSettings {
  std::vector<double> thresholds;  ///< in any order; none for each class's default grid
  double max_ap_loss = 0.005;
  double enough_pruned = 0.97;
};

/// What one class gives at each threshold of its pre-filter.
struct Tuning {
  struct Point {
    double threshold;
    double average_precision;
    double recall;
    double pruned;
    double seconds;  ///< estimated, for an image with this class alone
  };

  Index objects;
  Point unpruned;
  std::vector<Point> grid{};
  std::optional<Index> chosen{};

  [[nodiscard]] const Point& choice() const { return chosen ? grid[*chosen] : unpruned; }
};

/// `settings`, changed into those of the detector that `tune` takes.
ScanSettings for_survey(ScanSettings settings, const TuningSettings& tuning);

/// Collective. Scores every hypothesis once, in the stage "survey", and derives from that what a real run would give at
/// each threshold, in the stage "grid". The candidates wait in a file in `scratch_folder`.
std::vector<Tuning> tune(engine::Context& context, const engine::Source<PlanarImage>& images, Detector& detector,
                         const Truth& truth, double overlap, const TuningSettings& settings,
                         const Path& scratch_folder);

}  // namespace tessera::dpm
