#pragma once

#include <deque>
#include <optional>

#include "hsi/cover/library.hpp"
#include "hsi/mixture.hpp"

namespace tessera::hsi {

struct DrawSettings {
  Index draws = 20;
  std::optional<Index> spectra;  ///< in a draw, shared evenly among the classes; by default, as suits the library
};

/// Spectra that are drawn from a library, without replacement within a draw. All pixels get the same draws.
struct Draws {
  Draws(const Library& library, const DrawSettings& settings, Index seed);

  [[nodiscard]] Index size() const { return class_starts.back(); }
  /// The doubles that `MonteCarloCover` needs beside each pixel of a chunk.
  [[nodiscard]] Index work_rows() const { return std::ssize(members) + size() + 2 * std::ssize(class_starts) + 1; }
  /// And its other device memory.
  [[nodiscard]] Index table_bytes(Index bands) const {
    return bytes_of<double>(std::ssize(members) * (bands + size() + 16));
  }

  std::vector<Index> class_starts{0};  ///< within a draw, and then its size
  std::vector<Index> members;          ///< (draw, member) places in the library
};

/// The fractional cover of NASA's EMIT mission: the mean and the spread, over draws, of fractions that are non-negative
/// and sum to one, with spectra and pixels scaled to unit length. It keeps its buffers from cube to cube.
class MonteCarloCover {
 public:
  /// `library` is on the bands that are selected with no centre.
  void prepare(Scene& scene, const Library& library, const Draws& draws);
  /// Queued. The planes are those of `add_draw`. Overwrites the chunk.
  void solve(Scene& scene, const Chunk& chunk, const Maps& maps);

 private:
  std::deque<MixtureSolver> solvers_;  ///< one for each draw
  engine::Buffer<double> centre_{"cover::centre"};
  engine::Buffer<Index> class_starts_{"cover::class_starts"};
  engine::Buffer<double> lengths_{"cover::lengths"};
  engine::Buffer<float> solved_{"cover::solved"};
  engine::Buffer<double> moments_{"cover::moments"};
};

}  // namespace tessera::hsi
