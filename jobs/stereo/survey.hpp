#pragma once

#include <map>

#include "jobs/stereo/recording.hpp"
#include "stereo/matcher.hpp"
#include "team/team.hpp"

namespace tessera {

/// Settles, from a few pairs, what a run must know before it starts. Which pairs those are does not depend on the team.
class StereoSurvey {
 public:
  StereoSurvey(Team& team, const Recording& recording, Index memory_bytes)
      : team_(team), recording_(recording), memory_bytes_(memory_bytes) {}

  /// Collective. Refuses unless the pairs tell the two readings of a calibration apart.
  stereo::Rig rig_whose_rows_match(const stereo::Rig& pinhole, const stereo::Rig& equidistant);

  /// Collective. As many as the nearest surface of any sampled pair needs. A rank samples its `own` frames.
  int disparities(const stereo::Work& work, engine::Device& device, LineRange own, Progress& progress);
  /// Collective, after the run. The same for some of the tally's suspects that were not sampled; never fewer than
  /// `work` has.
  int disparities_for_suspects(std::vector<Index> at_range_end, std::vector<Index> least_measured,
                               const stereo::Work& work, engine::Device& device, LineRange own, Progress& progress);
  /// By the whole team.
  [[nodiscard]] Index sampled_frames() const { return std::ssize(sampled_); }

  /// Hands over a pair that was kept, so that a short sequence is decoded only once. Threads may call it at once for
  /// different frames.
  bool take(Index frame, std::span<std::uint8_t> left, std::span<std::uint8_t> right);
  /// The most that any rank keeps.
  [[nodiscard]] Index kept_bytes() const { return kept_bytes_; }

 private:
  /// Before the run, its memory is still free for batches and for keeping pairs.
  enum class When { before_run, after_run };

  int match_coarsely(std::vector<Index> frames, When when, const stereo::Work& work, engine::Device& device,
                     LineRange own, Progress& progress);
  [[nodiscard]] Index pair_bytes() const { return 2 * recording_.side().size.pixels(); }
  /// How many pairs may be decoded at once. With none, the run itself will refuse the memory.
  [[nodiscard]] Index fitting_pairs() const { return memory_bytes_ / (recording_.decoding_bytes() + pair_bytes()); }

  Team& team_;
  const Recording& recording_;
  Index memory_bytes_;
  std::vector<Index> sampled_;
  Index kept_bytes_ = 0;
  std::map<Index, stereo::GreyPair> kept_;
};

}  // namespace tessera
