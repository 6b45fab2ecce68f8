#pragma once

#include <cmath>

#include "engine/skipped_items.hpp"
#include "stereo/matcher.hpp"

namespace tessera::stereo {

/// A pixel is bad if it has no disparity, or if its error exceeds both of these.
struct Tolerance {
  double pixels = 1;
  double percent = 0;  ///< of the true disparity
};

/// What the frames are scored against.
struct Truth {
  std::function<Image(Index frame)> disparities;  ///< null if nothing is scored
  std::function<Image(Index frame)> mask;         ///< may be null
  std::optional<double> scale;                    ///< of the stored values; by default 256 for 16 bits, else 1
  Tolerance tolerance;
};

/// Sums over the pixels whose truth is known. All are doubles, so that ranks can exchange them as one array.
struct Score {
  double known = 0;
  double bad = 0;
  double estimated = 0;  ///< pixels with a disparity; the errors are theirs
  double errors = 0;
  double squared_errors = 0;

  Score& operator+=(const Score& other);
  [[nodiscard]] double bad_percent() const { return known > 0 ? 100 * bad / known : NAN; }
};

/// What a rank learns of its frames as they pass, and once pooled, of all.
class Tally {
 public:
  Tally(Index frames, const Work& work, bool has_truth);

  /// `maps` are in host memory, and hold these `rows` of each frame.
  void add(LineRange frames, LineRange rows, const Maps& maps, const Truth& truth);
  /// Collective.
  void pool(Team& team);

  /// Of the pixels of the frames that were read: winners at the first disparity, at the last, and measured pixels.
  [[nodiscard]] std::array<double, 3> percents() const;
  /// The frames in which so many winners are at the end of the range that it may be too short for them.
  [[nodiscard]] std::vector<Index> frames_at_range_end() const;
  /// An object that is far out of range scatters its winners, and shows only as fewer measured pixels. Of each run of
  /// frames with clearly fewer than the median, this is the one with the fewest. The worst comes first.
  [[nodiscard]] std::vector<Index> sparsest_frames() const;

  /// By frame.
  [[nodiscard]] std::vector<Score> scores() const;

  engine::SkippedItems skipped;

 private:
  ImageSize size_;
  Index pixels_ = size_.pixels();
  Strips strips_;
  std::vector<Score> scores_;  ///< by frame and strip, so that their sums do not depend on the ranks
  Index at_start_ = 0;
  std::vector<Index> at_end_;    ///< by frame
  std::vector<Index> measured_;  ///< likewise
};

}  // namespace tessera::stereo
