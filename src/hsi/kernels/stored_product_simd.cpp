#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

#include "hsi/kernels/stored_product.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hsi/kernels/stored_product_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessera::hsi::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Doubles = hn::CappedTag<double, 8>;
constexpr Index lanes = hn::MaxLanes(Doubles());
/// The pixels that are multiplied at a time.
constexpr Index panel = 2 * lanes;
constexpr Index block_rows = StoredProduct::block_rows;

template <class Sample>
constexpr bool loads_as_vector = std::is_floating_point_v<Sample> || sizeof(Sample) <= 2;

template <class Sample>
HWY_INLINE hn::Vec<Doubles> load_as_doubles(const Sample* from) {
  const auto stored = hn::LoadU(hn::Rebind<Sample, Doubles>(), from);
  if constexpr (std::is_same_v<Sample, double>) {
    return stored;
  } else if constexpr (std::is_same_v<Sample, float>) {
    return hn::PromoteTo(Doubles(), stored);
  } else {
    return hn::PromoteTo(Doubles(), hn::PromoteTo(hn::Rebind<std::int32_t, Doubles>(), stored));
  }
}

/// One thread's way through its runs of pixels.
class PanelProduct {
 public:
  PanelProduct(const StoredPixels& pixels, const BandMap* maps, const double* blocks)
      : pixels_(pixels),
        maps_(maps),
        blocks_(blocks),
        values_(hwy::AllocateAligned<double>(pixels.checked_bands * panel)) {
    for (Index band = 0; band < pixels.checked_bands; ++band) {
      in_file_.push_back(pixels.layout.offset(0, 0, pixels.bands[band]));
      in_panel_.push_back(band * panel);
    }
  }

  /// Fills the chunk from `place` on, for `count` pixels of one line, and may write up to a panel's worth.
  /// Meanwhile it prefetches the pixel `ahead`: the processor cannot foresee reads from so many rows at once.
  template <class Sample>
  void multiply(const Sample* origin, int count, const Sample* ahead, const Chunk& chunk, Index place) {
    const Index step = pixels_.layout.offset(0, 1, 0);
    if (loads_as_vector<Sample> && step == 1 && count == panel) {
      if constexpr (loads_as_vector<Sample>) widen(origin, in_file_.data(), chunk, place);
    } else {
      for (Index band = 0; band < pixels_.checked_bands; ++band) {
        double* const row = values_.get() + band * panel;
        const Sample* const stored = origin + in_file_[band];
        if (count < panel) std::fill_n(row, panel, 0.0);
        for (Index i = 0; i < count; ++i) row[i] = static_cast<double>(stored[i * step]);
      }
      widen(values_.get(), in_panel_.data(), chunk, place);
    }
    for (Index i = 0; pixels_.drops_flat && i < count; ++i) {
      if (pixels_.is_flat(origin + i * step)) chunk.used()[place + i] = chunk.squared_lengths()[place + i] = 0;
    }
    Index top = 0;
    for (; top + block_rows <= chunk.bands; top += block_rows) {
      if (top == 0) multiply_block<block_rows, true>(top, chunk, place, ahead);
      if (top > 0) multiply_block<block_rows, false>(top, chunk, place, nullptr);
    }
    // Fewer than four rows would take as long, waiting for each multiply-add.
    if (chunk.bands - top == 5) return multiply_block<5, true>(top, chunk, place, ahead);
    if (chunk.bands > top) multiply_block<4, true>(top, chunk, place, ahead);
  }

 private:
  template <class Sample>
  void widen(const Sample* origin, const Index* offsets, const Chunk& chunk, Index place) {
    if (std::isnan(pixels_.no_data)) return widen<false>(origin, offsets, chunk, place);
    widen<true>(origin, offsets, chunk, place);
  }

  template <bool HasNoData, class Sample>
  void widen(const Sample* origin, const Index* offsets, const Chunk& chunk, Index place) {
    const Doubles d;
    const auto no_data = hn::Set(d, pixels_.no_data);
    const auto infinity = hn::Set(d, HUGE_VAL);
    const BandMap* const maps = maps_;
    double* const values = values_.get();
    const Index selected = pixels_.selected_bands;
    hn::Vec<Doubles> squares[2] = {hn::Zero(d), hn::Zero(d)};
    hn::Mask<Doubles> lacks[2] = {hn::FirstN(d, 0), hn::FirstN(d, 0)};
    for (Index band = 0; band < selected; ++band) {
      const Sample* const stored = origin + offsets[band];
      const auto gain = hn::Set(d, maps[band].gain);
      const auto shift = hn::Set(d, maps[band].shift);
#pragma GCC unroll 2
      for (Index half = 0; half < 2; ++half) {
        const auto value = load_as_doubles(stored + half * lanes);
        const auto centred = hn::MulAdd(value, gain, shift);
        hn::Store(centred, d, values + band * panel + half * lanes);
        squares[half] = hn::MulAdd(centred, centred, squares[half]);
        if (HasNoData) lacks[half] = hn::Or(lacks[half], value == no_data);
      }
    }
#pragma GCC unroll 2
    for (Index half = 0; half < 2; ++half) {
      // NaN and infinity leave a square that is not finite.
      auto used = hn::AndNot(lacks[half], squares[half] < infinity);
      for (Index band = selected; band < pixels_.checked_bands; ++band) {
        const auto value = load_as_doubles(origin + offsets[band] + half * lanes);
        used = hn::And(used, hn::AndNot(value == no_data, value * value < infinity));
      }
      hn::StoreU(hn::IfThenElseZero(used, hn::Set(d, 1.0)), d, chunk.used() + place + half * lanes);
      hn::StoreU(hn::IfThenElseZero(used, squares[half]), d, chunk.squared_lengths() + place + half * lanes);
    }
  }

  template <Index Rows, bool Prefetches>
  HWY_NOINLINE void multiply_block(Index top, const Chunk& chunk, Index place, const void* ahead) const {
    const Index sample_size = sample_bytes(pixels_.layout.type);
    const Doubles d;
    const Index bands = pixels_.selected_bands;
    const double* weights = blocks_ + top * bands;
    const double* values = values_.get();
    hn::Vec<Doubles> sums[Rows][2];
#pragma GCC unroll 6
    for (auto& row : sums) row[0] = row[1] = hn::Zero(d);
#pragma GCC unroll 2
    for (Index band = 0; band < bands; ++band, weights += block_rows, values += panel) {
      if (Prefetches) __builtin_prefetch(static_cast<const char*>(ahead) + in_file_[band] * sample_size, 0, 2);
      const auto left = hn::Load(d, values);
      const auto right = hn::Load(d, values + lanes);
#pragma GCC unroll 6
      for (Index i = 0; i < Rows; ++i) {
        const auto weight = hn::Set(d, weights[i]);
        sums[i][0] = hn::MulAdd(weight, left, sums[i][0]);
        sums[i][1] = hn::MulAdd(weight, right, sums[i][1]);
      }
    }
#pragma GCC unroll 2
    for (Index half = 0; half < 2; ++half) {
      const auto used = hn::LoadU(d, chunk.used() + place + half * lanes) > hn::Zero(d);
#pragma GCC unroll 6
      for (Index i = 0; i < Rows; ++i) {
        if (top + i < chunk.bands)
          hn::StoreU(hn::IfThenElseZero(used, sums[i][half]), d, chunk.row(top + i) + place + half * lanes);
      }
    }
  }

  const StoredPixels pixels_;
  const BandMap* maps_;
  const double* blocks_;
  hwy::AlignedFreeUniquePtr<double[]> values_;  ///< (checked band, pixel of the panel)
  /// How far each checked band lies from a pixel's start.
  std::vector<Index> in_file_;
  std::vector<Index> in_panel_;
};

}  // namespace

/// The readers and the writer take turns on the cores, so threads take runs as they come free.
void multiply_runs(const StoredPixels& pixels, const BandMap* maps, const double* blocks, Index rows, Index run,
                   std::atomic<Index>& next_pixel, const StoredProduct::Visit& visit) {
  // An odd number of cache lines, so that the rows do not compete for the same cache sets.
  const Index stride = round_up(run + panel, 16) + 8;
  const auto products = hwy::AllocateAligned<double>((rows + Chunk::extra_rows) * stride);
  PanelProduct product(pixels, maps, blocks);
  const auto& layout = pixels.layout;
  const Index distance = std::min(run, 128 / sample_bytes(layout.type));
  for (Index first = next_pixel.fetch_add(run); first < pixels.count;) {
    const auto some = pixels.part(first, run);
    const Chunk chunk{products.get(), rows, some.count, stride};
    // The next run is taken as soon as its start is due to be prefetched.
    Index next = -1;
    const auto pixel_ahead = [&](Index place) {
      if (place + distance < some.count) return some.first + place + distance;
      if (next < 0) next = next_pixel.fetch_add(run);
      return pixels.first + std::min(next + place + distance - some.count, pixels.count - 1);
    };
    with_sample_type(layout.type, [&]<class Sample>(Sample) HWY_ATTR {
      some.for_each_run<Sample>(0, some.count, panel, [&](const Sample* origin, Index place, int count) HWY_ATTR {
        const Index ahead = pixel_ahead(place);
        const Index offset = layout.offset(ahead / layout.samples, ahead % layout.samples, 0);
        product.multiply(origin, count, reinterpret_cast<const Sample*>(pixels.tile) + offset, chunk, place);
      });
    });
    visit(chunk, std::exchange(first, next));
  }
}

}  // namespace tessera::hsi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::hsi::simd {

HWY_EXPORT(multiply_runs);

void multiply_stored(const StoredPixels& pixels, const BandMap* band_maps, const double* blocks, Index rows,
                     int threads, const StoredProduct::Visit& visit) {
  // Long runs suit the solver, unless their products outgrow a core's cache or leave threads idle.
  constexpr Index max_products = 16384;
  const Index run = std::clamp<Index>(round_up(std::min(max_products / rows, pixels.count / threads / 4), 32), 32, 512);
  std::atomic<Index> next_pixel = 0;
#pragma omp parallel num_threads(threads)
  HWY_DYNAMIC_DISPATCH(multiply_runs)(pixels, band_maps, blocks, rows, run, next_pixel, visit);
}

}  // namespace tessera::hsi::simd
#endif
