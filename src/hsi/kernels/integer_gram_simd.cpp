#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <limits>

#include "hsi/kernels/integer_gram.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hsi/kernels/integer_gram_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessera::hsi::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Sums = hn::CappedTag<std::int32_t, 16>;
using Pairs = hn::Repartition<std::int16_t, Sums>;

/// One factor of each product is split into bytes. So many products of a byte and 16 bits always fit in 32.
constexpr int block = 256;
constexpr int lanes = hn::MaxLanes(Sums());
/// The sums of so many rows and columns fill the registers.
constexpr int tile_rows = lanes == 16 ? 6 : 3;
constexpr int tile_columns = 2 * lanes;

/// A block of pixels, of which those that are left out are zero. The rows are the bands, then one of ones.
struct Packed {
  static Index size(Index rows) {
    return (2 * round_up(rows, tile_rows) + round_up(rows, tile_columns) + 2 * divide_up(rows, block)) * block;
  }
  Packed(std::int16_t* scratch, Index rows)
      : rows(rows),
        bytes(scratch),
        whole(bytes + 2 * round_up(rows, tile_rows) * block),
        row_sums(whole + round_up(rows, tile_columns) * block) {}

  Index rows;
  std::int16_t* bytes;     ///< (row, {high, low}, pixel)
  std::int16_t* whole;     ///< less the offset, as (row / tile_columns, pixel / 2, row % tile_columns, pixel % 2)
  std::int16_t* row_sums;  ///< of 32 bits each
};

/// Makes 16 unsigned bits fit in 16 signed ones.
template <class Sample>
constexpr int offset = std::is_same_v<Sample, std::uint16_t> ? 32768 : 0;

/// Copies each band to its row of high bytes, whole as yet, and clears `used` where one lacks a value.
template <int Step, class Sample>
void copy_run(const StoredPixels& pixels, const Sample* origin, int place, int count, const Packed& packed,
              std::int16_t* __restrict__ used) {
  const Index step = Step == 1 ? 1 : pixels.layout.bands;
  const Index band_step = Step == 1 ? pixels.layout.samples : 1;
  using Limits = std::numeric_limits<Sample>;
  const bool in_range = pixels.no_data >= Limits::min() && pixels.no_data <= Limits::max();
  const auto no_data = static_cast<Sample>(in_range ? pixels.no_data : 0);
  for (Index band = 0; band < pixels.checked_bands; ++band) {
    const Sample* __restrict__ stored = origin + pixels.bands[band] * band_step;
    if constexpr (Step == 1) {
      // A run is too short for the processor to see the next one coming.
      const Sample* ahead = origin + pixels.bands[std::min(band + 4, pixels.checked_bands - 1)] * band_step;
      for (int i = 0; i < count; i += 64 / sizeof(Sample)) __builtin_prefetch(ahead + i);
    }
    if (band < pixels.selected_bands) {
      std::int16_t* __restrict__ row = packed.bytes + 2 * band * block + place;
      for (int i = 0; i < count; ++i) row[i] = static_cast<std::int16_t>(+stored[i * step]);
    }
    if (no_data != pixels.no_data) continue;
    for (int i = 0; i < count; ++i) used[place + i] = stored[i * step] == no_data ? 0 : used[place + i];
  }
  for (int i = 0; pixels.drops_flat && i < count; ++i) {
    if (pixels.is_flat(origin + i * step)) used[place + i] = 0;
  }
}

/// All bits are set for a pixel that is used.
using Used = std::array<std::int16_t, block>;

template <class Sample>
Used copy_block(const StoredPixels& pixels, const Packed& packed) {
  Used used{};
  std::fill_n(used.begin(), pixels.count, -1);
  pixels.for_each_run<Sample>(0, pixels.count, block, [&](const Sample* origin, Index pixel, int count) HWY_ATTR {
    const auto copy = pixels.layout.bands_last ? copy_run<0, Sample> : copy_run<1, Sample>;
    copy(pixels, origin, static_cast<int>(pixel), count, packed, used.data());
  });
  std::fill_n(packed.bytes + 2 * pixels.selected_bands * block, block, 1);
  return used;
}

/// Turns the copied bands into differences. Returns whether they all fit.
template <class Value>
bool subtract_neighbours(const StoredPixels& pixels, const Packed& packed, Used& used) {
  for (int i = 0; i + 1 < block; ++i) used[i] = static_cast<std::int16_t>(used[i] & used[i + 1]);
  used.back() = 0;
  const Index samples = pixels.layout.samples;
  for (Index last = samples - 1 - pixels.first % samples; last < block; last += samples) used[last] = 0;
  int wrapped = 0;
  for (Index band = 0; band < pixels.selected_bands; ++band) {
    std::int16_t* const row = packed.bytes + 2 * band * block;
    for (int i = 0; i < block; ++i) {
      const auto left = static_cast<Value>(row[i]);
      const auto right = static_cast<Value>(row[i + 1]);
      row[i] = static_cast<std::int16_t>(right - left);
      wrapped |= (row[i] < 0) != (right < left) ? used[i] : 0;
    }
  }
  return wrapped == 0;
}

template <class Value>
void pack(const Packed& packed, const Used& used) {
  for (Index row = 0; row < packed.rows; ++row) {
    std::int16_t* const bytes = packed.bytes + 2 * row * block;
    std::array<std::int16_t, block> shifted;
    std::int32_t sum = 0;
    for (int i = 0; i < block; ++i) {
      const auto value = static_cast<Value>(bytes[i] & used[i]);
      bytes[i] = static_cast<std::int16_t>(value >> 8);
      bytes[block + i] = static_cast<std::int16_t>(value & 255);
      shifted[i] = static_cast<std::int16_t>(value - offset<Value>);
      if (offset<Value> != 0) sum += value;
    }
    std::memcpy(packed.row_sums + 2 * row, &sum, sizeof(sum));
    std::int16_t* const column = packed.whole + row / tile_columns * tile_columns * block + row % tile_columns * 2;
#pragma GCC unroll 16
    for (Index i = 0; i < block; i += 2) std::memcpy(column + i * tile_columns, &shifted[i], 4);
  }
}

HWY_INLINE hn::Vec<Sums> add_pair_products(hn::Vec<Sums> sums, hn::Vec<Pairs> a, hn::Vec<Pairs> b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
  // Highway numbers its later targets lower, and they all have this instruction.
  // GCC 12 copies every sum to another register and back around the intrinsic.
  asm("vpdpwssd %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
  return sums;
#else
  auto others = hn::Zero(Sums());
  const auto some = hn::ReorderWidenMulAccumulate(Sums(), a, b, hn::Zero(Sums()), others);
  return sums + hn::RearrangeToOddPlusEven(some, others);
#endif
}

void add_tile(const Packed& packed, Index first_row, Index first_column, double offset, double* gram) {
  const std::int16_t* const bytes = packed.bytes + 2 * first_row * block;
  const std::int16_t* const whole = packed.whole + first_column * block;
  hn::Vec<Sums> sums[2 * tile_rows][2];
  for (auto& row : sums) row[0] = row[1] = hn::Zero(Sums());
  for (Index pixel = 0; pixel < block; pixel += 2) {
    const auto left = hn::LoadU(Pairs(), whole + pixel * tile_columns);
    const auto right = hn::LoadU(Pairs(), whole + pixel * tile_columns + tile_columns);
#pragma GCC unroll 12
    for (Index row = 0; row < Index{2} * tile_rows; ++row) {
      std::int32_t pair = 0;
      std::memcpy(&pair, bytes + row * block + pixel, sizeof(pair));
      const auto factors = hn::BitCast(Pairs(), hn::Set(Sums(), pair));
      sums[row][0] = add_pair_products(sums[row][0], factors, left);
      sums[row][1] = add_pair_products(sums[row][1], factors, right);
    }
  }

  std::int32_t stored[2 * tile_rows][tile_columns];
#pragma GCC unroll 12
  for (int row = 0; row < 2 * tile_rows; ++row) {
    hn::StoreU(sums[row][0], Sums(), stored[row]);
    hn::StoreU(sums[row][1], Sums(), stored[row] + lanes);
  }
  const Index columns = std::min<Index>(tile_columns, packed.rows - first_column);
  for (Index row = 0; row < std::min<Index>(tile_rows, packed.rows - first_row); ++row) {
    std::int32_t row_sum = 0;
    std::memcpy(&row_sum, packed.row_sums + 2 * (first_row + row), sizeof(row_sum));
    double* const entries = gram + (first_row + row) * packed.rows + first_column;
    for (Index i = 0; i < columns; ++i)
      entries[i] += 256.0 * stored[2 * row][i] + stored[2 * row + 1][i] + offset * row_sum;
  }
}

Index scratch_size(Index rows) { return Packed::size(rows); }

/// The readers take turns on the cores, so threads take blocks as they come free.
bool add_blocks(const StoredPixels& pixels, bool of_differences, std::atomic<Index>& next_pixel, std::int16_t* scratch,
                double* gram) {
  const Packed packed(scratch, pixels.selected_bands + 1);
  const bool is_unsigned = pixels.layout.type == SampleType::uint16;
  const bool is_offset = is_unsigned && !of_differences;
  const Index step = of_differences ? block - 1 : block;
  for (Index first = next_pixel.fetch_add(step); first < pixels.count; first = next_pixel.fetch_add(step)) {
    const auto some = of_differences ? pixels.part(first, step).with_next() : pixels.part(first, step);
    Used used{};
    with_sample_type(pixels.layout.type, [&]<class Sample>(Sample) HWY_ATTR {
      if constexpr (sizeof(Sample) <= 2) used = copy_block<Sample>(some, packed);
    });
    const auto subtract = is_unsigned ? subtract_neighbours<std::uint16_t> : subtract_neighbours<std::int16_t>;
    if (of_differences && !subtract(some, packed, used)) return false;
    (is_offset ? pack<std::uint16_t> : pack<std::int16_t>)(packed, used);
    for (Index column = 0; column < packed.rows; column += tile_columns) {
      for (Index row = column / tile_rows * tile_rows; row < packed.rows; row += tile_rows)
        add_tile(packed, row, column, is_offset ? offset<std::uint16_t> : 0, gram);
    }
  }
  return true;
}

}  // namespace tessera::hsi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::hsi {
namespace simd {
HWY_EXPORT(scratch_size);
HWY_EXPORT(add_blocks);
}  // namespace simd

void IntegerGram::add(const StoredPixels& pixels, double* parts, int threads) {
  add_on_threads(pixels, false, parts, threads);
}

bool IntegerGram::add_differences(const StoredPixels& pixels, double* parts, int threads) {
  return add_on_threads(pixels, true, parts, threads);
}

bool IntegerGram::add_on_threads(const StoredPixels& pixels, bool of_differences, double* parts, int threads) {
  using namespace simd;
  const Index rows = pixels.selected_bands + 1;
  const Index size = HWY_DYNAMIC_DISPATCH(scratch_size)(rows);
  std::int16_t* const scratch = scratch_.reserve(threads * size);
  std::atomic<Index> next_pixel = 0;
  bool fit = true;
#pragma omp parallel for num_threads(threads) schedule(static, 1) reduction(&& : fit)
  for (Index thread = 0; thread < threads; ++thread) {
    fit = HWY_DYNAMIC_DISPATCH(add_blocks)(pixels, of_differences, next_pixel, scratch + thread * size,
                                           parts + thread * rows * rows) &&
          fit;
  }
  return fit;
}

}  // namespace tessera::hsi
#endif
