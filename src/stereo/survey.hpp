#pragma once

#include <map>

#include "engine/context.hpp"
#include "stereo/grey_pair.hpp"
#include "stereo/tally.hpp"

namespace tessera::stereo {

/// Fills both sides with the rows from `first_row` on, or throws an input error. Several threads may call it at once.
using ReadPair =
    std::function<void(Index frame, Index first_row, std::span<std::uint8_t> left, std::span<std::uint8_t> right)>;

/// The pairs of a task.
struct Sequence {
  Index frames = 0;
  ImageSize size;
  Index decoding_bytes = 0;                   ///< what reading one pair takes, besides its grey levels
  std::function<bool(Index)> is_key_frame{};  ///< null unless a side is a video
  /// A reader for the run that starts at `first`. One that starts past the end serves frames that are far apart.
  std::function<ReadPair(Index first)> read_from{};

  /// The frames of this rank.
  [[nodiscard]] LineRange own(const Team& team) const { return deal_lines(frames, 1, team.rank(), team.size()).lines; }
};

/// Settles, from a few pairs, what a run must know before it starts. Which pairs those are does not depend on the team.
class Survey {
 public:
  Survey(engine::Context& context, const Sequence& sequence) : context_(context), sequence_(sequence) {}

  /// Collective. Refuses unless the pairs tell the two readings of a calibration apart.
  Rig rig_whose_rows_match(const Rig& pinhole, const Rig& equidistant);

  /// Collective. As many as the nearest surface of any sampled pair needs.
  int disparities(const Work& work);
  /// Collective, after the run. The same for some suspects that were not sampled; never fewer than `work` has.
  int disparities_for_suspects(const Tally& tally, const Work& work);
  /// By the whole team.
  [[nodiscard]] Index sampled_frames() const { return std::ssize(sampled_); }

  /// Hands over a pair that was kept, so that a short sequence is decoded only once. Threads may call it at once for
  /// different frames.
  bool take(Index frame, Index first_row, std::span<std::uint8_t> left, std::span<std::uint8_t> right);
  /// Gives back the memory of all that it keeps.
  void release();

 private:
  int match_coarsely(std::vector<Index> frames, const Work& work);

  engine::Context& context_;
  const Sequence& sequence_;
  std::vector<Index> sampled_;
  std::map<Index, GreyPair> kept_;
  engine::Lease kept_memory_;
};

}  // namespace tessera::stereo
