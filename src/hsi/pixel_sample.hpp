#pragma once

#include <vector>

#include "base/cube.hpp"
#include "base/matrix.hpp"
#include "team/team.hpp"

namespace tessera::hsi {

/// One pixel from each of at most `max_count` equal runs of the cube, ascending.
std::vector<Index> stratified_sample(Index pixels, Index max_count, Index seed);

/// Stores the listed pixels of a cube as (pixel, band of the file) samples.
using CopyPixels = std::function<void(std::span<const Index> pixels, std::byte* copies)>;

/// A few thousand pixels, copied as their lines are read, for tests that need more than the moments. They are the
/// same for any seed. Several threads may add lines at once.
class PixelSample {
 public:
  /// Of 23 materials that share a scene evenly, these hold some ten nearly pure pixels each.
  static constexpr Index all_pixels = 2048;
  /// Enough for a quantile or a mean.
  static constexpr Index few_pixels = 512;

  void open(const Cube& cube);
  void add(LineRange lines, const std::byte* samples);
  void add(LineRange lines, const CopyPixels& copy);

  /// Collective. (pixel, band) scaled values on `bands`, of the pixels that `Scene::require_bands` would let through.
  [[nodiscard]] Matrix gather(Team& team, Index max_pixels, const std::vector<Index>& bands,
                              const std::vector<Index>& required, bool drops_flat) const;

 private:
  const Cube* cube_ = nullptr;
  std::vector<Index> pixels_;
  std::vector<char> is_own_;
  std::vector<std::byte> stored_;  ///< (pixel, band of the file)
};

}  // namespace tessera::hsi
