#pragma once

#include <hwy/cache_control.h>

#include <atomic>
#include <thread>
#include <vector>

#include "stereo/kernels/sweep_scratch.hpp"

namespace tessera::stereo::simd {

/// One strip of a frame, its slanted tiles, and how far the threads that share it have come.
class SharedStrip {
 public:
  static constexpr int max_tile_columns = 512;

  SharedStrip(const Pairs& pairs, Index frame, StripRows rows, const Settings& settings, const Winners& winners,
              const SweepScratch& scratch, int threads)
      : pairs(pairs),
        frame(frame),
        rows(rows),
        settings(settings),
        scratch(scratch),
        threads(threads),
        winners_(winners) {
    constexpr Index max_costs_per_row = 64 << 10;
    // Narrower tiles would spend their time waiting for each other.
    constexpr Index min_columns = 32;
    const Index span = pairs.size.columns + rows.bottom - rows.top - 1;
    const Index max_columns = std::min<Index>(max_tile_columns, max_costs_per_row / settings.search.count);
    tile_columns =
        static_cast<int>(std::max(min_columns, divide_up(span, round_up(divide_up(span, max_columns), threads))));
    tiles = static_cast<int>(divide_up(span, tile_columns));
    rows_done_ = std::vector<Counter>(2 * Index{tiles});
  }

  /// Where a tile begins in row `y`. It ends where the next begins.
  [[nodiscard]] int first_column(int tile, int y) const {
    return std::clamp(tile * tile_columns - (y - rows.top), 0, static_cast<int>(pairs.size.columns));
  }
  /// Of the strip's own rows, in the earlier tiles.
  [[nodiscard]] Index pixels_before(int tile) const {
    Index pixels = 0;
    for (int y = rows.first; y < rows.end; ++y) pixels += first_column(tile, y);
    return pixels;
  }
  [[nodiscard]] Winners winners_of_row(int y) const {
    const Index first = frame * pairs.size.pixels() + y * pairs.size.columns;
    return {winners_.levels + first, winners_.costs + first, pairs.size.columns};
  }

  /// Serves once.
  void barrier() {
    ++arrived_.value;
    arrived_.wait_for(threads);
  }
  void note_rows(int tile, int direction, int count) {
    rows_done(tile, direction).value.store(count, std::memory_order_release);
  }
  void wait_for_rows(int tile, int direction, int count) {
    if (tile >= 0 && tile < tiles) rows_done(tile, direction).wait_for(count);
  }

  const Pairs pairs;
  const Index frame;
  const StripRows rows;
  const Settings settings;
  const SweepScratch scratch;
  const int threads;
  int tile_columns;
  int tiles;

 private:
  struct alignas(64) Counter {
    /// A row of a tile takes microseconds, unless the thread that works on it has lost its core.
    void wait_for(int count) const {
      constexpr int max_spins = 256;
      for (int spins = 0; value.load(std::memory_order_acquire) < count; spins += spins < max_spins ? 1 : 0)
        spins < max_spins ? hwy::Pause() : std::this_thread::yield();
    }

    std::atomic<int> value = 0;
  };

  Counter& rows_done(int tile, int direction) { return rows_done_[2 * tile + (direction > 0 ? 0 : 1)]; }

  Winners winners_;
  std::vector<Counter> rows_done_;
  Counter arrived_;
};

}  // namespace tessera::stereo::simd
