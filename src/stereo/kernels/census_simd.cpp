// Block matching with a pixel to each lane. No more than a window's rows of costs are ever kept.

#include <array>
#include <numeric>
#include <tuple>

#include "stereo/kernels/block_scratch.hpp"
#include "stereo/kernels/census.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stereo/kernels/census_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessera::stereo::simd::HWY_NAMESPACE {
namespace {

#include "stereo/kernels/signatures_simd.inl"

using BoxTag = hn::RebindToSigned<WordTag>;
using Boxes = hn::Vec<BoxTag>;
constexpr BoxTag boxes;

template <int planes, class Tag>
HWY_INLINE hn::Vec<Tag> hamming(Tag tag, const hn::Vec<Tag>* left, const std::uint8_t* right, Index stride) {
  auto distance = hn::Zero(tag);
  for (int plane = 0; plane < planes; ++plane) {
    distance += hn::PopulationCount(hn::Xor(left[plane], hn::LoadU(tag, right + plane * stride)));
  }
  return distance;
}

/// Stores the first `count` pixels, of which `halves` has the even and the odd ones.
HWY_INLINE void store_interleaved(const Boxes* halves, int count, std::int16_t* to) {
  HWY_ALIGN std::int16_t whole[byte_lanes];
  hn::StoreInterleaved2(halves[0], halves[1], boxes, count == byte_lanes ? to : whole);
  if (count < byte_lanes) std::memcpy(to, whole, count * sizeof(std::int16_t));
}

#include "stereo/kernels/any_box_simd.inl"
#include "stereo/kernels/box_of_seven_simd.inl"

}  // namespace

void match_band(const Band& band, std::byte* scratch) {
  if (SevenScratch::serves(band.search, band.subpixel)) {
    return match_with_box_of_seven(band, {scratch, band.pairs.size, band.search});
  }
  match_with_any_box(band, {scratch, band.pairs.size, band.search});
}

}  // namespace tessera::stereo::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::stereo::simd {

HWY_EXPORT(match_band);

Index block_scratch_bytes(ImageSize size, const Search& search, bool subpixel) {
  return SevenScratch::serves(search, subpixel) ? SevenScratch(nullptr, size, search).arena.bytes()
                                                : AnyBoxScratch(nullptr, size, search).arena.bytes();
}

void match_blocks(const Pairs& pairs, const Search& search, bool subpixel, const Winners& winners,
                  std::span<std::byte> scratch, int threads) {
  // Each thread takes an even share of the batch's rows, in a band for each frame that the share touches.
  const Index rows = pairs.size.rows;
  const Index share = divide_up(pairs.frames * rows, threads);
#pragma omp parallel for num_threads(threads) schedule(static, 1)
  for (int thread = 0; thread < threads; ++thread) {
    std::byte* const own = scratch.data() + thread * block_scratch_bytes(pairs.size, search, subpixel);
    const Index end = std::min(pairs.frames * rows, (thread + 1) * share);
    for (Index row = thread * share; row < end; row = round_up(row + 1, rows)) {
      const Index frame = row / rows;
      const Band band{pairs,
                      search,
                      subpixel,
                      winners,
                      frame,
                      static_cast<int>(row % rows),
                      static_cast<int>(std::min(rows, end - frame * rows))};
      HWY_DYNAMIC_DISPATCH(match_band)(band, own);
    }
  }
}

}  // namespace tessera::stereo::simd
#endif
