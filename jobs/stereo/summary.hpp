#pragma once

#include "engine/skipped_items.hpp"
#include "jobs/stereo/truth.hpp"
#include "stereo/matcher.hpp"

namespace tessera {

/// What a rank learns of its frames as they pass, and then the whole team's figures.
class StereoTally {
 public:
  StereoTally(const stereo::Work& work, const StereoTruth& truth, const engine::SkippedItems& skipped, Index frames);

  /// `maps` are in host memory.
  void add_maps(LineRange frames, const stereo::Maps& maps);

  /// Collective. The frames in which so many winners are at the end of the range that it may be too short for them.
  std::vector<Index> frames_at_range_end(Team& team) const;
  /// Collective. An object that is far out of range scatters its winners, and shows only as fewer measured pixels. Of
  /// each run of frames with clearly fewer than the median, this is the one with the fewest. The worst comes first.
  std::vector<Index> frames_least_measured(Team& team) const;

  /// Collective, once the skipped frames are pooled. Stores each frame's score, and returns the summary's fields.
  Json conclude(Team& team, engine::Result& file, std::vector<std::string>& warnings);

 private:
  Json report_counts(std::vector<std::string>& warnings) const;
  Json report_scores(engine::Result& file, std::vector<std::string>& warnings) const;

  const stereo::Work& work_;
  const StereoTruth& truth_;
  const engine::SkippedItems& skipped_;
  Index frames_;

  std::array<Index, 3> counts_{};  ///< of winners at the first disparity, of those at the last, and of valid pixels
  std::vector<Index> own_frames_at_range_end_;
  std::vector<Index> measured_;        ///< pixels by frame; 0 for those that are skipped or another rank's
  std::vector<stereo::Score> scores_;  ///< by frame, so that their sum does not depend on the ranks
};

std::string describe_stereo(const Json& summary);

}  // namespace tessera
