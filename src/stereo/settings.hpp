#pragma once

#include <array>

#include "base/portable.hpp"

namespace tessera::stereo {

enum class Method { sgm, census };
constexpr std::array<const char*, 2> method_names = {"sgm", "census"};
enum class Pattern { checker24, grid16, dense48 };
constexpr std::array<const char*, 3> pattern_names = {"checker24", "grid16", "dense48"};

constexpr int max_disparities = 1024;
/// The widest box whose sums fit 15 bits.
constexpr int max_census_window = 25;
constexpr int max_sgm_window = 9;

/// SGM's cost is a Hamming distance scaled to this range, plus the difference of grey levels up to its own limit.
constexpr int max_hamming_cost = 48;
constexpr int max_grey_cost = 7;
/// A path's cost exceeds the pixel's by at most P2, and fits a byte.
constexpr int max_penalty = 255 - max_hamming_cost - max_grey_cost;

/// Which pixels are compared, and how.
struct Search {
  int first = 0;   ///< disparity
  int count = 64;  ///< of disparities
  Pattern pattern = Pattern::checker24;
  int window = 1;
  int clip = max_hamming_cost;  ///< the greatest Hamming distance that counts in full

  [[nodiscard]] TESSERA_PORTABLE int radius() const { return window / 2; }
  [[nodiscard]] int last() const { return first + count - 1; }
};

/// Costs of a change of disparity by one and by more along a path, where the grey level does not change.
struct Smoothing {
  int paths = 8;
  int p1 = 30;
  int p2 = 100;
};

struct Refinement {
  bool subpixel = false;
  bool left_right_check = false;
  int speckle_pixels = 0;  ///< smaller patches are removed
  bool fill = false;
  bool median = false;
};

struct Settings {
  Method method = Method::sgm;
  Search search{};
  Smoothing smoothing{};
  Refinement refinement{};
  Index strip_rows = 0;  ///< 0 leaves it to the width and the disparities
};

}  // namespace tessera::stereo
