#pragma once

#include <functional>
#include <utility>

#include "emulate/ipu/program.hpp"

// What the variants of the program have in common.
namespace tessera::ipu {

/// Both the census window and the box reach this far.
constexpr int reach = 3;
constexpr int window_side = 2 * reach + 1;
constexpr int blocks_per_vector = lanes / block_columns;

/// Hands out a memory's vectors.
class Arena {
 public:
  explicit Arena(Unit memory) : memory_(memory) {}

  /// Returns their address.
  Index take(Index vectors) { return std::exchange(vectors_, vectors_ + vectors) * lanes; }
  /// Refuses a workload for which more was taken than the core has.
  void check(const Core& core, const Workload& workload) const;

 private:
  Unit memory_;
  Index vectors_ = 0;
};

/// The lines of a plane that a 7x7 window covers as it moves down, in VMEM, each with a vector more at either end.
class LineRing {
 public:
  LineRing(Arena& vmem, const Workload& workload, Index lines_per_transfer);

  /// Fetches what is missing, and returns the addresses of the window's lines. `y` starts at 0 and never falls.
  std::array<Index, window_side> around(Machine& machine, const Plane& plane, Index y);

 private:
  Index vectors_;
  Index lines_per_transfer_;
  Index lines_;
  Index address_;
  Index fetched_ = 0;
};

/// Emits the neighbours of a vector of pixels in a loop along a line, whose first arguments are a `LineRing`'s
/// addresses. VMEM loads only aligned vectors, so each step sideways takes a shuffle.
class Window {
 public:
  explicit Window(Loop& loop) : loop_(loop) {}
  Value at(int dy, int dx);

 private:
  Value aligned(int dy, int vector);

  Loop& loop_;
  std::map<std::pair<int, int>, Value> loaded_;
};

/// How many lanes a pixel's signature takes.
int signature_words(const Core& core);

/// Transforms a line, into words that are `word_pitch` apart.
Loop census_loop(const Core& core, Unit memory, Index word_pitch);
std::array<Index, window_side + 1> census_arguments(const std::array<Index, window_side>& lines, Index first_word);

/// `words` emits the left and the right signature's word of that number.
Value emit_distance(Loop& loop, const Core& core, const std::function<std::pair<Value, Value>(int)>& words);

/// Makes the cost too great to win in the columns that are left of `disparity_less_x`, where the match would lie
/// outside the right image.
Value emit_barred(Loop& loop, Value cost, Scalar disparity_less_x, int columns);

/// Three rows of blocks, from 4 lines above and 4 columns left of the first block to be summed.
using BlockColumn = std::array<Value, 3>;
Value emit_box(Loop& loop, const BlockColumn& left, const BlockColumn& right);

}  // namespace tessera::ipu
