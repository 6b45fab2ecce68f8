#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "dpm/planar_image.hpp"
#include "dpm/program.hpp"
#include "dpm/scan.hpp"

namespace tessera::dpm {

/// What the pre-filter of one model did, or would do, at each of its thresholds: the one that prunes, or those
/// surveyed.
struct PruningTally {
  Index hypotheses = 0;
  std::vector<Index> survivors{};

  // Only in a survey: products of a filter's cell and a level's.
  Index fixed_work = 0;  ///< that no threshold saves
  Index work = 0;        ///< that pruning can save
  std::vector<Index> work_left{};

  /// The share of the hypotheses that one of the thresholds rejects; 0 if there are none.
  [[nodiscard]] double pruned(Index threshold = 0) const {
    return static_cast<double>(hypotheses - survivors[threshold]) / static_cast<double>(std::max<Index>(hypotheses, 1));
  }
};

/// Only a survey keeps them.
struct ScanTimes {
  double pyramid_seconds = 0;
  double scoring_seconds = 0;
};

/// Scores images with several models, which share a pyramid wherever their cell side and interval agree.
class Detector {
 public:
  /// The models have been checked, and those with pre-filters are mixtures of stars.
  Detector(engine::Device& device, std::vector<Target> targets, ScanSettings settings);
  ~Detector();

  [[nodiscard]] const std::vector<Target>& targets() const;
  [[nodiscard]] const ScanSettings& settings() const;

  /// Refuses an image that does not fit into memory even one chain and one model at a time. Waits.
  /// With `choose`, the scan has only the chosen candidates, and their windows; parts must be traced.
  Scan scan(const PlanarImage& planar, const Sampling& sampling = {}, const ChooseCandidates& choose = nullptr);

  // Cores are fastest with an image each.
  /// Prepares for that, if the device allows it. `placement` is the one that the detector's device was made from.
  bool divide_cores(Placement placement);
  /// Then as many threads as there are cores may call this at once, also beside `scan`. It gives nothing for an image
  /// that needs more than a core's share of the memory, for its scores or for its candidates.
  std::optional<Scan> scan_on_this_core(const PlanarImage& planar);

  // A GPU is fastest with several images at once, each on a stream of its own.
  void add_streams(const Placement& placement);
  /// Whether there is room for an image beside those that are started. There always is if none is.
  bool can_start(ImageSize size);
  /// `planar` is not needed afterwards.
  void start(const PlanarImage& planar);
  /// The scan that was started first. Waits.
  Scan finish();

  /// The features under each candidate's window, with padding where it leaves the level. Waits.
  std::vector<Filter> windows(const PlanarImage& planar, std::span<const Candidate> candidates);

  /// One for each model, over the scans since the last call. Clears the times too, and drops unfinished scans.
  std::vector<PruningTally> take_tallies();
  [[nodiscard]] const ScanTimes& times() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tessera::dpm
