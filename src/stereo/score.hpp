#pragma once

#include <span>

namespace tessera::stereo {

/// A pixel is bad if it has no disparity, or if its error exceeds both of these.
struct Tolerance {
  double pixels = 1;
  double share = 0;  ///< of the true disparity
};

/// Sums over the pixels whose truth is known. All are doubles, so that ranks can exchange them as one array.
struct Score {
  double known = 0;
  double bad = 0;
  double estimated = 0;  ///< pixels with a disparity; the errors are theirs
  double errors = 0;
  double squared_errors = 0;

  Score& operator+=(const Score& other);
};

/// `truth` is not finite where it is unknown.
Score score(std::span<const float> disparity, std::span<const float> truth, Tolerance tolerance);

}  // namespace tessera::stereo
