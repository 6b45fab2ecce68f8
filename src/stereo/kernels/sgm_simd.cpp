// SGM with a disparity to each byte lane, in two sweeps. The downward one works out the pixels' costs, and stores them
// with the sum of its paths; the upward one adds its own paths and chooses the winners.
//
// A sweep takes a strip in tiles that slant with the diagonal x + y. Every path then enters a tile from the same side,
// so a tile can follow one row behind its neighbour, on another thread. Its lines stay in the cache, too.

#include <omp.h>

#include <bit>
#include <deque>
#include <tuple>
#include <vector>

#include "stereo/kernels/sweep_scratch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stereo/kernels/sgm_simd.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "stereo/kernels/shared_strip.hpp"

HWY_BEFORE_NAMESPACE();
namespace tessera::stereo::simd::HWY_NAMESPACE {
namespace {

#include "stereo/kernels/signatures_simd.inl"

#include "stereo/kernels/costs_simd.inl"
#include "stereo/kernels/paths_simd.inl"

using SweepSegment = void (*)(const PathTables&, const StripCosts&, Segment);

bool needs_general_case(const Settings& settings) {
  const auto& search = settings.search;
  return search.pattern != Pattern::checker24 || search.window > 1 || search.clip < bits_of(search.pattern) ||
         std::max(settings.smoothing.p1, settings.smoothing.p2) > max_small_penalty;
}

/// With wide vectors, the usual ranges stay in registers.
constexpr int max_fixed_vectors = byte_lanes >= 32 ? 4 : 0;

template <Use use, int vectors = max_fixed_vectors>
SweepSegment kernel_for(const Settings& settings) {
  const bool has_diagonals = settings.smoothing.paths == 8;
  if (needs_general_case(settings))
    return has_diagonals ? sweep_segment<8, true, 0, use> : sweep_segment<4, true, 0, use>;
  if (!has_diagonals) return sweep_segment<4, false, 0, use>;
  if constexpr (vectors * byte_lanes < 64) {
    return sweep_segment<8, false, 0, use>;
  } else {
    return divide_up(settings.search.count, byte_lanes) == vectors ? sweep_segment<8, false, vectors, use>
                                                                   : kernel_for<use, vectors - 1>(settings);
  }
}

/// `direction` is 1 for the downward sweep, which comes first, and -1 for the upward one.
void sweep_tile(SharedStrip& strip, int tile, int direction, const PathTables& tables, StripCosts& costs) {
  const auto& scratch = strip.scratch;
  const auto [top, first, end, bottom] = strip.rows;
  const Index depth = Index{tables.vectors} * byte_lanes;
  const auto outside = kernel_for<Use::nothing>(strip.settings);
  const auto inside = (direction > 0 ? kernel_for<Use::store> : kernel_for<Use::choose>)(strip.settings);
  // The upward sweep meets a tile's pixels in the reverse order.
  Index stored = direction > 0 ? strip.pixels_before(tile) : strip.pixels_before(tile + 1) - 1;
  const std::array<int, sweep_paths> dx = {direction, 0, 1, -1};
  for (int turn = 0; turn < (direction > 0 ? end - top : bottom - first); ++turn) {
    const int y = direction > 0 ? top + turn : bottom - 1 - turn;
    const int left = strip.first_column(tile, y);
    const int right = strip.first_column(tile + 1, y);
    if (left == right) continue;
    const bool is_kept = y >= first && y < end;
    Segment segment{.first = direction > 0 ? left : right - 1,
                    .end = direction > 0 ? right : left - 1,
                    .direction = direction,
                    .left = left,
                    .costs = nullptr,
                    .greys = costs.left_greys(y),
                    .greys_before = costs.left_greys(y - direction),
                    .path_costs = {},
                    .minima = {},
                    .partial_sums = is_kept ? scratch.partial_sums + 2 * stored * depth : nullptr,
                    .winners = strip.winners_of_row(y)};
    for (int path = 0; path < sweep_paths; ++path) {
      // A diagonal keeps its place in memory as it moves across the image.
      const Index line = ((direction > 0 ? 0 : sweep_paths) + path) * scratch.lines_per_path +
                         (path == 0 ? turn : (dx[path] > 0 ? bottom - top : 0) - dx[path] * turn);
      segment.path_costs[path] = scratch.path_costs + line * depth;
      segment.minima[path] = scratch.minima + line;
    }
    if (const bool has_costs = is_kept && direction < 0; !has_costs && needs_general_case(strip.settings)) {
      segment.costs = costs.find(y, left, right);
    } else if (!has_costs) {
      costs.load(y, left, right);
    }
    strip.wait_for_rows(tile - direction, direction, turn + 1);
    (is_kept ? inside : outside)(tables, costs, segment);
    strip.note_rows(tile, direction, turn + 1);
    if (is_kept) stored += Index{direction} * (right - left);
  }
  strip.note_rows(tile, direction, INT32_MAX);
  hwy::FlushStream();
}

}  // namespace

/// Each of the strip's threads calls it, with its own `member` number.
void match_share(SharedStrip& strip, int member) {
  const auto& scratch = strip.scratch;
  const PathTables tables(strip.settings, needs_general_case(strip.settings));
  StripCosts costs(strip);
  costs.transform(member, strip.threads);
  // A path starts from costs of zero.
  const Index depth = Index{tables.vectors} * byte_lanes;
  const Index first_line = scratch.lines() * member / strip.threads;
  const Index end_line = scratch.lines() * (member + 1) / strip.threads;
  std::fill(scratch.path_costs + first_line * depth, scratch.path_costs + end_line * depth, 0);
  std::fill(scratch.minima + first_line, scratch.minima + end_line, Minima{});
  strip.barrier();

  int tile = member;
  for (; tile < strip.tiles; tile += strip.threads) sweep_tile(strip, tile, 1, tables, costs);
  while ((tile -= strip.threads) >= 0) sweep_tile(strip, tile, -1, tables, costs);
}

}  // namespace tessera::stereo::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::stereo::simd {

HWY_EXPORT(match_share);

Index strip_scratch_bytes(Index columns, const Strips& strips, const Search& search) {
  return SweepScratch(nullptr, columns, strips, search).arena.bytes();
}

void match_strips(const Pairs& pairs, const Strips& strips, const Settings& settings, const Winners& winners,
                  std::span<std::byte> scratch, int threads) {
  const Index bytes = strip_scratch_bytes(pairs.size.columns, strips, settings.search);
  const Index items = pairs.frames * strips.count();
  for (Index done = 0; done < items;) {
    std::deque<SharedStrip> round;
#pragma omp parallel num_threads(threads)
    {
#pragma omp single
      {
        // OpenMP may grant fewer threads than were asked for, and a missing one would be waited for.
        const int granted = omp_get_num_threads();
        const auto count = static_cast<int>(std::min<Index>({items - done, std::ssize(scratch) / bytes, granted}));
        for (int slot = 0; slot < count; ++slot, ++done) {
          round.emplace_back(pairs, done / strips.count(), strips[static_cast<int>(done % strips.count())], settings,
                             winners, SweepScratch(&scratch[slot * bytes], pairs.size.columns, strips, settings.search),
                             static_cast<int>(divide_up(granted - slot, count)));
        }
      }
      const auto count = static_cast<int>(round.size());
      HWY_DYNAMIC_DISPATCH(match_share)(round[omp_get_thread_num() % count], omp_get_thread_num() / count);
    }
  }
}

}  // namespace tessera::stereo::simd
#endif
