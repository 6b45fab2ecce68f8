#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <future>

#include "base/portable.hpp"

namespace tessera {

/// Consecutive lines of an image. May be empty.
struct LineRange {
  Index first = 0;
  Index count = 0;
};

/// The consecutive lines that one rank works on, cut into tiles. Every rank of a team has the same `tile_lines` and
/// `rounds`, so that they meet in step; a rank that runs out of lines gets empty tiles.
struct Strip {
  LineRange lines;
  Index tile_lines = 1;
  Index rounds = 0;

  [[nodiscard]] LineRange tile(Index round) const {
    const Index offset = std::min(round * tile_lines, lines.count);
    return {lines.first + offset, std::min(tile_lines, lines.count - offset)};
  }
};

/// Deals `lines` evenly to `ranks`, in tiles of at most `max_tile_lines`. Tiles start at multiples of their height.
inline Strip deal_lines(Index lines, Index max_tile_lines, int rank, int ranks) {
  const Index share = divide_up(lines, ranks);
  const Index rounds = divide_up(share, max_tile_lines);
  const Index tile_lines = divide_up(share, rounds);
  const Index first = std::min(lines, rank * rounds * tile_lines);
  return {{first, std::min(rounds * tile_lines, lines - first)}, tile_lines, rounds};
}

/// Fills a buffer with whole lines. Several threads may call it at once.
using ReadLines = std::function<void(LineRange, std::byte*)>;

/// Stores (plane, line, sample) values, which must stay in place until the future is ready. Collective: every rank
/// calls it equally often, with an empty range if it has nothing to store.
using WriteLines = std::function<std::shared_future<void>(LineRange, const float*)>;

}  // namespace tessera
