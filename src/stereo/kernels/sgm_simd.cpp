// SGM with a disparity to each byte lane, in two sweeps. The downward one stores the sum of its paths; the upward one
// adds its own and chooses the winners. Both work the pixels' costs out as they go.

#include "stereo/kernels/sweep_scratch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stereo/kernels/sgm_simd.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessera::stereo::simd::HWY_NAMESPACE {
namespace {

#include "stereo/kernels/signatures_simd.inl"

#include "stereo/kernels/costs_simd.inl"

using Spread = SweepScratch::Spread;
using Minima = SweepScratch::Minima;
constexpr hn::Repartition<Spread, ByteTag> spreads;

HWY_INLINE Bytes spread(Spread value) { return hn::BitCast(bytes, hn::Set(spreads, value)); }

/// For each lane of `costs`, the lesser of the lanes beside it.
HWY_INLINE Bytes min_beside(Bytes below, Bytes costs, Bytes above) {
  return hn::Min(hn::CombineShiftRightBytes<15>(bytes, costs, from_block<byte_lanes / 16 - 1>(costs, below)),
                 hn::CombineShiftRightBytes<1>(bytes, from_block<1>(above, costs), costs));
}

/// The least lanes among all groups of four bytes, in each group of a 128-bit vector.
template <class Tag>
HWY_INLINE auto fold(Tag tag, hn::Vec<Tag> lanes) {
  if constexpr (hn::MaxLanes(Tag()) * sizeof(hn::TFromD<Tag>) > 16) {
    const hn::Half<Tag> half;
    return fold(half, hn::Min(hn::LowerHalf(half, lanes), hn::UpperHalf(half, lanes)));
  } else {
    const hn::Repartition<Spread, Tag> groups;
    lanes = hn::Min(lanes, hn::BitCast(tag, hn::Shuffle1032(hn::BitCast(groups, lanes))));
    return hn::Min(lanes, hn::BitCast(tag, hn::Shuffle2301(hn::BitCast(groups, lanes))));
  }
}

/// Reduces four vectors together, which takes hardly longer than one.
HWY_INLINE void store_minima(Bytes a, Bytes b, Bytes c, Bytes d, Minima& minima) {
  const auto ab = hn::BitCast(words, hn::Min(hn::InterleaveLower(bytes, a, b), hn::InterleaveUpper(bytes, a, b)));
  const auto cd = hn::BitCast(words, hn::Min(hn::InterleaveLower(bytes, c, d), hn::InterleaveUpper(bytes, c, d)));
  const auto all = hn::Min(hn::BitCast(bytes, hn::InterleaveLower(words, ab, cd)),
                           hn::BitCast(bytes, hn::InterleaveUpper(words, ab, cd)));
  const hn::Full128<std::uint8_t> block;
  alignas(16) static constexpr std::uint8_t each_four_times[] = {0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3};
  hn::Store(hn::TableLookupBytes(fold(bytes, all), hn::Load(block, each_four_times)), block,
            reinterpret_cast<std::uint8_t*>(minima.data()));
}

enum class Use { nothing, store, choose };

struct SpreadPenalties {
  Spread by_one;
  Spread by_more;
};

/// One row of a sweep. The arrays of each path are placed so that index x is what pixel x needs.
struct Row {
  int columns;
  int disparities;
  int direction;
  bool subpixel;
  const SpreadPenalties* penalties;
  const std::uint8_t* costs;
  const std::uint8_t* grey_steps;
  std::uint8_t* lines[sweep_paths];
  const Minima* minima_before[sweep_paths];
  Minima* minima;
  std::uint16_t* sums;
  Winners winners;
};

/// The least sum of a pixel. Each vector of bytes gave two of words: its even disparities, and its odd ones.
class Choice {
 public:
  explicit Choice(std::uint16_t* sums) : sums_(sums) {}

  HWY_INLINE void offer(int first, Words even, Words odd) {
    const hn::RebindToSigned<WordTag> tag;
    const auto is_less = [&](Words a, Words b)
                             HWY_ATTR { return hn::RebindMask(words, hn::BitCast(tag, a) < hn::BitCast(tag, b)); };
    hn::Store(even, words, sums_ + first);
    hn::Store(odd, words, sums_ + first + word_lanes);
    const auto evens = hn::ShiftLeft<1>(hn::Iota(words, 0)) + hn::Set(words, first);
    const auto lesser = hn::Min(even, odd);
    const auto places = hn::IfThenElse(is_less(odd, even), evens + hn::Set(words, 1), evens);
    places_ = first == 0 ? places : hn::IfThenElse(is_less(lesser, best_), places, places_);
    best_ = first == 0 ? lesser : hn::Min(best_, lesser);
  }

  HWY_INLINE void store(const Row& row, int x) const {
    const auto keys = hn::Min(hn::ZipLower(spreads, places_, best_), hn::ZipUpper(spreads, places_, best_));
    const unsigned key = hn::GetLane(fold(spreads, keys));
    const auto winner = static_cast<int>(key & 0xFFFF);
    int level = winner * levels_per_pixel;
    if (row.subpixel && winner > 0 && winner + 1 < row.disparities) {
      level += subpixel_offset(sum_at(winner - 1), static_cast<int>(key >> 16), sum_at(winner + 1));
    }
    row.winners.levels[x] = static_cast<Level>(level);
    row.winners.costs[x] = key >> 16;
  }

 private:
  [[nodiscard]] HWY_INLINE int sum_at(unsigned d) const {
    return sums_[d / byte_lanes * byte_lanes + d % 2 * word_lanes + d % byte_lanes / 2];
  }

  std::uint16_t* sums_;
  Words best_ = hn::Zero(words);
  Words places_ = hn::Zero(words);
};

/// `vectors` is how many a pixel's disparities fill, or 0 where that is known only at run time.
template <int paths, Use use, int vectors>
HWY_NOINLINE void sweep_row(const Row row) {
  const auto depth =
      static_cast<int>(vectors > 0 ? Index{vectors} * byte_lanes : round_up(row.disparities, byte_lanes));
  const auto barred = hn::Set(bytes, UINT8_MAX);
  const auto padding = hn::IfThenZeroElse(hn::FirstN(bytes, row.disparities - depth + byte_lanes), barred);
  HWY_ALIGN std::uint16_t totals[max_disparities];
  for (int x = row.direction > 0 ? 0 : row.columns - 1; x >= 0 && x < row.columns; x += row.direction) {
    const Index place = Index{x} * depth;
    std::uint8_t* lines[paths];
    Bytes by_one[paths], by_more[paths], min_before[paths], below[paths], before[paths], minimum[paths];
    for (int path = 0; path < paths; ++path) {
      const auto& penalties = row.penalties[row.grey_steps[path * row.columns + x]];
      by_one[path] = spread(penalties.by_one);
      by_more[path] = spread(penalties.by_more);
      min_before[path] = spread(row.minima_before[path][x][path]);
      lines[path] = row.lines[path] + (path == 0 ? 0 : place);
      before[path] = hn::Load(bytes, lines[path]);
      below[path] = minimum[path] = barred;
    }
    Choice choice(totals);
    for (int d = 0; d < depth; d += byte_lanes) {
      const bool is_last = d + byte_lanes == depth;
      const auto cost = hn::Or(hn::Load(bytes, row.costs + place + d), is_last ? padding : hn::Zero(bytes));
      std::uint16_t* const sums = row.sums + place + d;
      // Adding whole words sums the even bytes and 256 times the odd ones, which are summed apart and taken off later.
      auto mixed = use == Use::choose ? hn::Load(words, sums) : hn::Zero(words);
      auto odd = use == Use::choose ? hn::Load(words, sums + word_lanes) : hn::Zero(words);
      for (int path = 0; path < paths; ++path) {
        const auto above = is_last ? barred : hn::Load(bytes, lines[path] + d + byte_lanes);
        const auto stepped = hn::SaturatedAdd(min_beside(below[path], before[path], above), by_one[path]);
        const auto extra = hn::Min(hn::Min(before[path], stepped) - min_before[path], by_more[path]);
        const auto along = hn::SaturatedAdd(cost, extra);
        hn::Store(along, bytes, lines[path] + d);
        minimum[path] = d == 0 ? along : hn::Min(minimum[path], along);
        below[path] = before[path];
        before[path] = above;
        mixed += hn::BitCast(words, along);
        odd += hn::ShiftRight<8>(hn::BitCast(words, along));
      }
      if constexpr (use == Use::store) {
        hn::Stream(mixed, words, sums);
        hn::Stream(odd, words, sums + word_lanes);
      } else if constexpr (use == Use::choose) {
        constexpr Index words_ahead = 2048;
        hwy::Prefetch(sums - words_ahead);
        if (byte_lanes == widest_vector) hwy::Prefetch(sums - words_ahead + word_lanes);
        choice.offer(d, mixed - hn::ShiftLeft<8>(odd), odd);
      }
    }
    store_minima(minimum[0], minimum[1], minimum[2 % paths], minimum[3 % paths], row.minima[x]);
    if constexpr (use == Use::choose) choice.store(row, x);
  }
}

template <Use use>
void sweep_any_row(const Row& row, int all_paths) {
  if (all_paths == 4) return sweep_row<2, use, 0>(row);
  if constexpr (use != Use::nothing && byte_lanes == widest_vector) {
    if (row.disparities <= byte_lanes) return sweep_row<4, use, 1>(row);
    if (row.disparities <= 2 * byte_lanes) return sweep_row<4, use, 2>(row);
  }
  sweep_row<4, use, 0>(row);
}

void find_grey_steps(const std::uint8_t* HWY_RESTRICT row, const std::uint8_t* HWY_RESTRICT row_before, int columns,
                     int dx, std::uint8_t* HWY_RESTRICT steps) {
  for (int x = std::max(0, dx); x < columns + std::min(0, dx); ++x) {
    steps[x] = std::max(row[x], row_before[x - dx]) - std::min(row[x], row_before[x - dx]);
  }
}

}  // namespace

/// `direction` is 1 for the downward sweep, which comes first, and -1 for the upward one.
void sweep(const Pairs& pairs, Index frame, const Settings& settings, StripRows strip, int direction,
           const Winners& winners, const SweepScratch& scratch) {
  const auto columns = static_cast<int>(pairs.size.columns);
  const Index depth = round_up(settings.search.count, byte_lanes);
  const int rows = direction > 0 ? strip.end - strip.top : strip.bottom - strip.first;
  const Index lines = columns + rows;
  std::array<SpreadPenalties, 256> penalties{};
  for (int step = 0; step < std::ssize(penalties); ++step) {
    const auto [by_one, by_more] = penalties_at(step, settings.smoothing);
    penalties[step] = {by_one * 0x01010101U, by_more * 0x01010101U};
  }
  // A path starts from costs of zero.
  std::fill_n(scratch.lines, sweep_paths * lines * depth, 0);
  std::fill_n(scratch.minima, 2 * (columns + 2), Minima{});

  const std::array<int, sweep_paths> dx = {direction, 0, 1, -1};
  for (int turn = 0; turn < rows; ++turn) {
    const int y = direction > 0 ? strip.top + turn : strip.bottom - 1 - turn;
    const bool is_kept = y >= strip.first && y < strip.end;
    const Index first_pixel = frame * pairs.size.pixels() + Index{y} * columns;
    const auto minima_at = [&](int at_turn) { return scratch.minima + at_turn % 2 * (columns + 2) + 1; };
    Row row{.columns = columns,
            .disparities = settings.search.count,
            .direction = direction,
            .subpixel = settings.refinement.subpixel,
            .penalties = penalties.data(),
            .costs = scratch.costs,
            .grey_steps = scratch.grey_steps,
            .lines = {},
            .minima_before = {},
            .minima = minima_at(turn),
            .sums = scratch.sums + (is_kept ? y - strip.first : 0) * depth * columns,
            .winners = {winners.levels + first_pixel, winners.costs + first_pixel, columns}};
    const std::uint8_t* grey = pairs.image(frame, 0) + Index{y} * columns;
    for (int path = 0; path < sweep_paths; ++path) {
      // A diagonal keeps its place in memory as it moves across the image.
      row.lines[path] = scratch.lines + (path * lines + (dx[path] > 0 ? rows : 0) - Index{dx[path]} * turn) * depth;
      row.minima_before[path] = minima_at(path == 0 ? turn : turn + 1) - dx[path];
      find_grey_steps(grey, path == 0 || turn == 0 ? grey : grey - direction * columns, columns, dx[path],
                      scratch.grey_steps + path * columns);
    }
    row.lines[0] = scratch.lines;
    std::fill_n(row.lines[0], depth, 0);
    find_costs(pairs, frame, settings.search, y, scratch);
    const auto run = !is_kept        ? sweep_any_row<Use::nothing>
                     : direction > 0 ? sweep_any_row<Use::store>
                                     : sweep_any_row<Use::choose>;
    run(row, settings.smoothing.paths);
  }
  hwy::FlushStream();
}

}  // namespace tessera::stereo::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::stereo::simd {

HWY_EXPORT(sweep);

Index strip_scratch_bytes(ImageSize size, const Settings& settings) {
  return SweepScratch(nullptr, size, settings).arena.bytes();
}

void match_strips(const Pairs& pairs, const Settings& settings, const Winners& winners, std::span<std::byte> scratch,
                  int threads) {
  const Strips strips(pairs.size, settings);
#pragma omp parallel for num_threads(threads) schedule(static, 1)
  for (int thread = 0; thread < threads; ++thread) {
    const SweepScratch own(scratch.data() + thread * strip_scratch_bytes(pairs.size, settings), pairs.size, settings);
    for (Index item = thread; item < pairs.frames * strips.count(); item += threads) {
      for (const int direction : {1, -1}) {
        const auto strip = strips[static_cast<int>(item % strips.count())];
        HWY_DYNAMIC_DISPATCH(sweep)(pairs, item / strips.count(), settings, strip, direction, winners, own);
      }
    }
  }
}

}  // namespace tessera::stereo::simd
#endif
