// Block matching with a pixel to each lane. A row's distances update running column sums, which are bytes wherever they
// fit; the boxes are added from those. The costs of one window's rows are all that is kept.

#include <array>
#include <numeric>
#include <tuple>

#include "stereo/kernels/census.hpp"
#include "stereo/kernels/signature_row.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stereo/kernels/census_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef TESSERA_BLOCK_SCRATCH
#define TESSERA_BLOCK_SCRATCH
namespace tessera::stereo::simd {

struct BlockScratch {
  BlockScratch(std::byte* block, ImageSize size, const Search& search)
      : carver(block),
        tile_columns(columns_that_fit(size, search)),
        sums_stride(tile_columns + (tile_columns / widest_vector % 2 + 1) * widest_vector),
        left(carver, tile_columns, search.pattern),
        right(carver, tile_columns + search.count, search.pattern),
        distances(carver.take<std::uint8_t>(Index{search.window} * search.count * tile_columns)),
        sums(carver.take<std::uint16_t>((search.count + 2) * sums_stride)) {}

  static int columns_that_fit(ImageSize size, const Search& search) {
    constexpr Index cached_bytes = Index{640} << 10;
    const Index fitting = std::max<Index>(256, cached_bytes / (Index{search.window} * search.count));
    return static_cast<int>(round_up(std::min(size.columns, fitting), widest_vector));
  }

  Carver carver;
  int tile_columns;
  Index sums_stride;  ///< an odd number of cache lines, with room for the box to overhang
  SignatureRow left;
  SignatureRow right;
  std::uint8_t* distances;  ///< of the window's rows, as a ring
  void* sums;               ///< down the window, as (disparity, x)
};

/// Rows of one frame.
struct Band {
  const Pairs& pairs;
  const Search& search;
  bool subpixel;
  const Winners& winners;
  Index frame;
  int first;
  int end;
};

}  // namespace tessera::stereo::simd
#endif

HWY_BEFORE_NAMESPACE();
namespace tessera::stereo::simd::HWY_NAMESPACE {
namespace {

#include "stereo/kernels/signatures_simd.inl"

using BoxTag = hn::RebindToSigned<WordTag>;
using Boxes = hn::Vec<BoxTag>;
constexpr BoxTag boxes;

/// The sum of the two bytes of each word.
HWY_INLINE Words add_pairs(Words pairs) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX3_DL
  return Words{_mm512_maddubs_epi16(pairs.raw, _mm512_set1_epi8(1))};
#elif HWY_TARGET == HWY_AVX2
  return Words{_mm256_maddubs_epi16(pairs.raw, _mm256_set1_epi8(1))};
#else
  return hn::And(pairs, hn::Set(words, 0xFF)) + hn::ShiftRight<8>(pairs);
#endif
}

/// The boxes of `byte_lanes` pixels: the even ones and the odd ones.
HWY_INLINE std::array<Words, 2> add_across(const std::uint8_t* sums, int radius) {
  const auto pairs_at = [&](int dx) HWY_ATTR { return hn::BitCast(words, hn::LoadU(bytes, sums + dx)); };
  const auto first = pairs_at(-radius);
  const auto last = pairs_at(radius);
  auto both = add_pairs(first);
  for (int dx = 2 - radius; dx <= radius; dx += 2) both += add_pairs(pairs_at(dx));
  return {both - hn::ShiftRight<8>(last), both - hn::And(first, hn::Set(words, 0xFF))};
}

/// The same, as the first half and the second.
HWY_INLINE std::array<Words, 2> add_across(const std::uint16_t* sums, int radius) {
  std::array halves = {hn::Zero(words), hn::Zero(words)};
  for (int dx = -radius; dx <= radius; ++dx) {
    halves[0] += hn::LoadU(words, sums + dx);
    halves[1] += hn::LoadU(words, sums + dx + word_lanes);
  }
  return halves;
}

/// The columns [first, end) of a band, with column sums of type `Sum`.
template <class Sum>
class Tile {
 public:
  Tile(const Band& band, const BlockScratch& scratch, int first, int end)
      : band_(band),
        scratch_(scratch),
        first_(first),
        end_(end),
        sums_(static_cast<Sum*>(scratch.sums) + widest_vector) {}

  /// Finds the winners of the columns [from, to).
  void match(int from, int to) const {
    const auto& search = band_.search;
    const Index row_bytes = Index{search.count} * scratch_.tile_columns;
    std::fill_n(scratch_.distances, search.window * row_bytes, 0);
    std::fill_n(sums_, search.count * scratch_.sums_stride, 0);
    for (int y = band_.first - 2 * search.radius(), turn = 0; y < band_.end; ++y, ++turn) {
      add_row(clamped(y + search.radius(), static_cast<int>(band_.pairs.size.rows)),
              scratch_.distances + turn % search.window * row_bytes);
      if (y < band_.first) continue;
      repeat_ends();
      for (int x = from; x < to; x += byte_lanes) choose(y, x, std::min(byte_lanes, to - x));
    }
  }

 private:
  static constexpr bool is_narrow = sizeof(Sum) == 1;

  void add_row(int y, std::uint8_t* ring) const {
    const auto& [pairs, search] = std::tie(band_.pairs, band_.search);
    transform_row(pairs.image(band_.frame, 0), pairs.size, y, first_, end_, scratch_.left);
    transform_row(pairs.image(band_.frame, 1), pairs.size, y, first_ - search.least - search.count + 1,
                  end_ - search.least, scratch_.right);
    switch (search.pattern) {
      case Pattern::checker24: return replace_distances<3>(ring);
      case Pattern::grid16: return replace_distances<2>(ring);
      case Pattern::dense48: return replace_distances<6>(ring);
    }
  }

  template <int planes>
  HWY_NOINLINE void replace_distances(std::uint8_t* ring) const {
    const hn::Repartition<Sum, ByteTag> tag;
    const hn::Rebind<std::uint8_t, decltype(tag)> narrow;
    constexpr int lanes = hn::MaxLanes(tag);
    const int count = band_.search.count;
    const auto clip = hn::Set(narrow, band_.search.clip);
    const Index right_stride = scratch_.right.stride;
    const Index sums_stride = scratch_.sums_stride;
    for (int x = 0; x < end_ - first_; x += lanes) {
      hn::Vec<decltype(narrow)> left[planes];
      for (int plane = 0; plane < planes; ++plane) left[plane] = hn::Load(narrow, scratch_.left.plane(plane) + x);
      const std::uint8_t* right = scratch_.right.planes + x + count - 1;
      Sum* sums = sums_ + x;
      for (int d = 0; d < count; ++d, --right, ring += lanes, sums += sums_stride) {
        const auto entering = hamming<planes>(narrow, left, right, right_stride, clip);
        const auto leaving = hn::Load(narrow, ring);
        hn::Store(entering, narrow, ring);
        if constexpr (is_narrow) {
          hn::Store(hn::Load(tag, sums) + entering - leaving, tag, sums);
        } else {
          hn::Store(hn::Load(tag, sums) + hn::PromoteTo(tag, entering) - hn::PromoteTo(tag, leaving), tag, sums);
        }
      }
    }
  }

  void repeat_ends() const {
    const hn::CappedTag<Sum, 16> tag;
    constexpr int lanes = hn::MaxLanes(tag);
    const Index stride = scratch_.sums_stride;
    const int columns = end_ - first_;
    for (int dx = 0; dx < band_.search.radius(); dx += lanes) {
      for (Sum *row = sums_, *end = sums_ + band_.search.count * stride; row < end; row += stride) {
        hn::StoreU(hn::Set(tag, row[0]), tag, row - dx - lanes);
        hn::StoreU(hn::Set(tag, row[columns - 1]), tag, row + columns + dx);
      }
    }
  }

  struct Best {
    Boxes costs[2];
    Boxes levels[2];
  };

  template <bool near_edge>
  HWY_INLINE Best search_at(int x, int radius) const {
    const auto& search = band_.search;
    const auto columns = static_cast<int>(band_.pairs.size.columns);
    // The greatest and the least level of each lane, held to what 16 bits can tell apart.
    const auto level_bound = [&](int half, int disparity) HWY_ATTR {
      const auto lane = is_narrow ? hn::Iota(boxes, 0) + hn::Iota(boxes, half) : hn::Iota(boxes, half * word_lanes);
      const int near = std::clamp(disparity, -2 * widest_vector, most_disparities);
      return hn::ShiftLeft<4>(lane + hn::Set(boxes, near));
    };
    static_assert(levels_per_pixel == 1 << 4);
    const auto none = hn::Set(boxes, no_level);
    const auto worst = hn::Set(boxes, INT16_MAX);
    Best best{{worst, worst}, {none, none}};
    auto level = hn::Zero(boxes);
    const Sum* sums = sums_ + x - first_;
    for (int d = 0; d < search.count; ++d, sums += scratch_.sums_stride) {
      const auto halves = add_across(sums, radius);
      for (int half = 0; half < 2; ++half) {
        auto cost = hn::BitCast(boxes, halves[half]);
        if constexpr (near_edge) {
          const auto is_outside = hn::Or(level > level_bound(half, x - search.least),
                                         level < level_bound(half, x - search.least - columns + 1));
          cost = hn::IfThenElse(is_outside, worst, cost);
        }
        best.levels[half] = hn::IfThenElse(cost < best.costs[half], level, best.levels[half]);
        best.costs[half] = hn::Min(cost, best.costs[half]);
      }
      level += hn::Set(boxes, levels_per_pixel);
    }
    return best;
  }

  static void store_halves(const Boxes* halves, int count, std::int16_t* to) {
    HWY_ALIGN std::int16_t apart[2][word_lanes];
    hn::Store(halves[0], boxes, apart[0]);
    hn::Store(halves[1], boxes, apart[1]);
    if (is_narrow) hn::StoreInterleaved2(halves[0], halves[1], boxes, count == byte_lanes ? to : apart[0]);
    if (!is_narrow || count < byte_lanes) std::memcpy(to, apart, count * sizeof(std::int16_t));
  }

  HWY_NOINLINE void choose(int y, int x, int count) const {
    const auto& search = band_.search;
    const auto columns = static_cast<int>(band_.pairs.size.columns);
    const bool near_edge = candidates_at(x, columns, search).last + 1 < search.count ||
                           candidates_at(x + count - 1, columns, search).first > 0;
    constexpr int usual_radius = 3;
    const auto best = search.radius() != usual_radius ? search_at<true>(x, search.radius())
                      : near_edge                     ? search_at<true>(x, usual_radius)
                                                      : search_at<false>(x, usual_radius);
    const Index index = band_.frame * band_.pairs.size.pixels() + Index{y} * columns + x;
    store_halves(best.levels, count, band_.winners.levels + index);
    store_halves(best.costs, count, reinterpret_cast<std::int16_t*>(band_.winners.costs + index));
    for (int lane = 0; band_.subpixel && lane < count; ++lane) interpolate(x + lane, index + lane);
  }

  void interpolate(int x, Index index) const {
    const auto& search = band_.search;
    const auto [first, last] = candidates_at(x, static_cast<int>(band_.pairs.size.columns), search);
    const int winner = winner_of(band_.winners.levels[index]);
    if (winner <= first || winner >= last) return;
    const auto box = [&](int d) {
      const Sum* sums = sums_ + d * scratch_.sums_stride + x - first_;
      return std::accumulate(sums - search.radius(), sums + search.radius() + 1, 0);
    };
    band_.winners.levels[index] += subpixel_offset(box(winner - 1), band_.winners.costs[index], box(winner + 1));
  }

  const Band& band_;
  const BlockScratch& scratch_;
  int first_;
  int end_;
  Sum* sums_;
};

}  // namespace

void match_band(const Band& band, const BlockScratch& scratch) {
  const auto& search = band.search;
  const auto columns = static_cast<int>(band.pairs.size.columns);
  const bool bytes_will_do = search.window * std::min(search.clip, bits_of(search.pattern)) <= UINT8_MAX;
  for (int from = 0; from < columns;) {
    const int first = std::max(0, from - search.radius());
    const int end = std::min(columns, first + scratch.tile_columns);
    const int to = end < columns ? end - search.radius() : columns;
    if (bytes_will_do) {
      Tile<std::uint8_t>(band, scratch, first, end).match(from, to);
    } else {
      Tile<std::uint16_t>(band, scratch, first, end).match(from, to);
    }
    from = to;
  }
}

}  // namespace tessera::stereo::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::stereo::simd {

HWY_EXPORT(match_band);

Index block_scratch_bytes(ImageSize size, const Search& search) {
  return BlockScratch(nullptr, size, search).carver.bytes();
}

void match_blocks(const Pairs& pairs, const Search& search, bool subpixel, const Winners& winners, std::byte* scratch,
                  int threads) {
  // Each thread takes an even share of the batch's rows, in a band for each frame that the share touches.
  const Index rows = pairs.size.rows;
  const Index share = divide_up(pairs.frames * rows, threads);
#pragma omp parallel for num_threads(threads) schedule(static, 1)
  for (int thread = 0; thread < threads; ++thread) {
    const BlockScratch own(scratch + thread * block_scratch_bytes(pairs.size, search), pairs.size, search);
    const Index end = std::min(pairs.frames * rows, (thread + 1) * share);
    for (Index row = thread * share; row < end; row = round_up(row + 1, rows)) {
      const Index frame = row / rows;
      const Band band{pairs, search, subpixel, winners, frame, static_cast<int>(row % rows),
                      static_cast<int>(std::min(rows, end - frame * rows))};
      HWY_DYNAMIC_DISPATCH(match_band)(band, own);
    }
  }
}

}  // namespace tessera::stereo::simd
#endif
