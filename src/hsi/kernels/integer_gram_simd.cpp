#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <limits>
#include <vector>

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

/// So many products of a byte and 16 bits always fit in 32. One factor of each is split into bytes, unless the values
/// lie so near their means that their products fit as they are, which halves the work.
constexpr int block = 256;
/// Where they do not, those of a half or a quarter of the block may.
constexpr int max_segments = 4;
constexpr int lanes = hn::MaxLanes(Sums());
/// The sums of so many rows and columns fill the registers.
constexpr int tile_rows = lanes == 16 ? 6 : 3;
constexpr int tile_columns = 2 * lanes;

/// A block of pixels, of which those that are left out are zero. The rows are the bands, then one of ones.
struct Packed {
  static Index size(Index rows) { return (2 * (rows + 2 * tile_rows) + round_up(rows, tile_columns)) * block; }
  Packed(std::int16_t* scratch, Index rows)
      : rows(rows),
        bytes(scratch),
        whole(bytes + 2 * (rows + 2 * tile_rows) * block),
        centres(rows),
        sums(rows),
        centred_sums(rows) {}

  /// Sets four rows of `whole`, from a multiple of four on. Their values start at `from`, and lie `step` apart.
  void set_whole(Index first_row, const std::int16_t* from, Index step) const {
    const hn::Full128<std::int16_t> samples;
    const hn::Full128<std::int32_t> pairs;
    const hn::Full128<std::int64_t> halves;
    std::int16_t* column = whole + first_row / tile_columns * tile_columns * block + first_row % tile_columns * 2;
    for (Index i = 0; i < block; i += 8, from += 8, column += Index{8} * tile_columns) {
      const auto row = [&](Index r) HWY_ATTR { return hn::BitCast(pairs, hn::LoadU(samples, from + r * step)); };
      const auto store = [&](Index pixel, auto top, auto bottom) HWY_ATTR {
        const auto a = hn::BitCast(halves, top);
        const auto b = hn::BitCast(halves, bottom);
        hn::StoreU(hn::BitCast(samples, hn::InterleaveLower(halves, a, b)), samples, column + pixel * tile_columns);
        hn::StoreU(hn::BitCast(samples, hn::InterleaveUpper(halves, a, b)), samples,
                   column + (pixel + 2) * tile_columns);
      };
      const hn::Vec<decltype(pairs)> four[] = {row(0), row(1), row(2), row(3)};
      store(0, hn::InterleaveLower(pairs, four[0], four[1]), hn::InterleaveLower(pairs, four[2], four[3]));
      store(4, hn::InterleaveUpper(pairs, four[0], four[1]), hn::InterleaveUpper(pairs, four[2], four[3]));
    }
  }

  Index rows;
  int segments = 1;     ///< of the block, whose products are summed apart if they are not split
  std::int16_t* bytes;  ///< (row, {high, low}, pixel); if they are not split, the low ones are values less their centre
  std::int16_t* whole;  ///< less their centre, as (row / tile_columns, pixel / 2, row % tile_columns, pixel % 2)
  std::vector<double> centres;
  std::vector<double> sums;
  std::vector<double> centred_sums;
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
  std::int16_t wrapped = 0;
  for (Index band = 0; band < pixels.selected_bands; ++band) {
    std::int16_t* const row = packed.bytes + 2 * band * block;
    std::array<std::int16_t, block> differences;
    for (int i = 0; i < block; ++i) {
      const auto left = static_cast<std::int16_t>(row[i] - offset<Value>);
      const auto right = static_cast<std::int16_t>(row[i + 1] - offset<Value>);
      differences[i] = static_cast<std::int16_t>(right - left);
      // The sign bit is set where the two differ in sign, and the difference has not the sign of the right one.
      wrapped = static_cast<std::int16_t>(wrapped | ((left ^ right) & (differences[i] ^ right) & used[i]));
    }
    std::ranges::copy(differences, row);
  }
  return wrapped >= 0;
}

/// Packs each row less its mean. Returns false if a sum of products might not fit in 32 bits; by Cauchy and Schwarz,
/// none is greater than the greatest sum of squares.
template <class Value>
bool pack_centred(Packed& packed, const Used& used) {
  // In steps of 16, whose squares cannot overflow. Rounding to them changes a row's length by under 16 steps.
  constexpr int max_square = (46340 / 16 - 16) * (46340 / 16 - 16);
  const auto count = static_cast<int>(std::ranges::count(used, -1));
  packed.segments = 1;
  for (Index row = 0; row < packed.rows; ++row) {
    const std::int16_t* __restrict__ const values = packed.bytes + 2 * row * block;
    std::int16_t* __restrict__ const centred = packed.bytes + (2 * row + 1) * block;
    std::int32_t sum = 0;
    for (int i = 0; i < block; ++i) sum += static_cast<Value>(values[i] & used[i]);
    const int centre = sum / std::max(count, 1);
    const auto signed_centre = static_cast<std::int16_t>(centre - offset<Value>);
    std::int16_t wrapped = 0;

    for (int i = 0; i < block; ++i) {
      const auto value = static_cast<std::int16_t>(values[i] - offset<Value>);
      centred[i] = static_cast<std::int16_t>((value - signed_centre) & used[i]);
      wrapped = static_cast<std::int16_t>(wrapped | ((value ^ signed_centre) & (centred[i] ^ value) & used[i]));
    }
    std::array<std::int32_t, max_segments> squares{};
    for (int segment = 0; segment < max_segments; ++segment) {
      const std::int16_t* const some = centred + segment * (block / max_segments);
      std::int32_t own = 0;
#pragma GCC unroll 1
      for (int i = 0; i < block / max_segments; ++i) {
        const auto steps = static_cast<std::int16_t>(some[i] >> 4);
        own += steps * steps;
      }
      squares[segment] = own;
    }
    const std::int32_t first_half = squares[0] + squares[1];
    const std::int32_t second_half = squares[2] + squares[3];
    if (wrapped < 0 || std::ranges::max(squares) > max_square) return false;
    if (first_half + second_half > max_square)
      packed.segments = std::max(packed.segments, std::max(first_half, second_half) > max_square ? 4 : 2);
    packed.centres[row] = centre;
    packed.sums[row] = sum;
    packed.centred_sums[row] = sum - count * centre;
    if (row % 4 == 3 || row + 1 == packed.rows)
      packed.set_whole(row - row % 4, centred - row % 4 * 2 * block, Index{2} * block);
  }
  return true;
}

template <class Value>
void pack_split(Packed& packed, const Used& used) {
  std::array<std::int16_t, std::size_t{4} * block> four_rows{};
  for (Index row = 0; row < packed.rows; ++row) {
    std::int16_t* const bytes = packed.bytes + 2 * row * block;
    std::int16_t* __restrict__ const shifted = four_rows.data() + row % 4 * block;
    std::int32_t sum = 0;
    for (int i = 0; i < block; ++i) {
      const auto value = static_cast<Value>(bytes[i] & used[i]);
      bytes[i] = static_cast<std::int16_t>(value >> 8);
      bytes[block + i] = static_cast<std::int16_t>(value & 255);
      shifted[i] = static_cast<std::int16_t>(value - offset<Value>);
      if (offset<Value> != 0) sum += value;
    }
    packed.centres[row] = offset<Value>;
    packed.sums[row] = sum;
    if (row % 4 == 3 || row + 1 == packed.rows) packed.set_whole(row - row % 4, four_rows.data(), block);
  }
}

HWY_INLINE hn::Vec<Sums> add_pair_products(hn::Vec<Sums> sums, hn::Vec<Pairs> a, hn::Vec<Pairs> b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
  // Highway numbers its later targets lower, and they all have this instruction.
  // GCC 12 copies every sum to another register and back around the intrinsic.
  asm("vpdpwssd %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
  return sums;
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  // GCC 12 would multiply for all the sums before it adds to any, and so run out of registers.
  hn::Vec<Sums> products;
  asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+v"(sums.raw), "=&v"(products.raw) : "v"(a.raw), "v"(b.raw));
  return sums;
#else
  auto others = hn::Zero(Sums());
  const auto some = hn::ReorderWidenMulAccumulate(Sums(), a, b, hn::Zero(Sums()), others);
  return sums + hn::RearrangeToOddPlusEven(some, others);
#endif
}

using TileSums = std::int32_t[2 * tile_rows][tile_columns];

/// Over the block's pixels [begin, end).
template <Index RowStep>
HWY_NOINLINE void sum_products(const std::int16_t* rows, const std::int16_t* whole, Index begin, Index end,
                               TileSums& stored) {
  hn::Vec<Sums> sums[2 * tile_rows][2];
#pragma GCC unroll 12
  for (Index row = 0; row < Index{2} * tile_rows; ++row) sums[row][0] = sums[row][1] = hn::Zero(Sums());
#pragma GCC unroll 4
  for (Index pixel = begin; pixel < end; pixel += 2) {
    const auto left = hn::LoadU(Pairs(), whole + pixel * tile_columns);
    const auto right = hn::LoadU(Pairs(), whole + pixel * tile_columns + tile_columns);
#pragma GCC unroll 12
    for (Index row = 0; row < Index{2} * tile_rows; ++row) {
      std::int32_t pair = 0;
      std::memcpy(&pair, rows + row * RowStep + pixel, sizeof(pair));
      const auto factors = hn::BitCast(Pairs(), hn::Set(Sums(), pair));
      sums[row][0] = add_pair_products(sums[row][0], factors, left);
      sums[row][1] = add_pair_products(sums[row][1], factors, right);
    }
  }
#pragma GCC unroll 12
  for (int row = 0; row < 2 * tile_rows; ++row) {
    hn::StoreU(sums[row][0], Sums(), stored[row]);
    hn::StoreU(sums[row][1], Sums(), stored[row] + lanes);
  }
}

/// Of `tile_rows` rows if they are split, and else of twice as many.
template <bool IsSplit>
void add_tile(const Packed& packed, Index first_row, Index first_column, double* gram) {
  const std::int16_t* const bytes = packed.bytes + 2 * first_row * block + (IsSplit ? 0 : block);
  const Index length = IsSplit ? block : block / packed.segments;
  double products[2 * tile_rows][tile_columns];
  for (Index begin = 0; begin < block; begin += length) {
    TileSums stored;
    sum_products<IsSplit ? block : 2 * block>(bytes, packed.whole + first_column * block, begin, begin + length,
                                              stored);
    const auto add_stored = [&](auto is_first) HWY_ATTR {
      for (int row = 0; row < 2 * tile_rows; ++row) {
#pragma omp simd
        for (int i = 0; i < tile_columns; ++i)
          products[row][i] = is_first ? stored[row][i] : products[row][i] + stored[row][i];
      }
    };
    begin == 0 ? add_stored(std::true_type()) : add_stored(std::false_type());
  }

  const double* __restrict__ const centres = &packed.centres[first_column];
  const double* __restrict__ const column_sums = &packed.sums[first_column];
  const Index rows = std::min<Index>(IsSplit ? tile_rows : 2 * tile_rows, packed.rows - first_row);
  const auto add_columns = [&](auto columns) HWY_ATTR {
    for (Index row = 0; row < rows; ++row) {
      const double centre = packed.centres[first_row + row];
      const double sum = (IsSplit ? packed.sums : packed.centred_sums)[first_row + row];
      double* __restrict__ const entries = gram + (first_row + row) * packed.rows + first_column;
#pragma omp simd
      for (Index i = 0; i < Index{columns}; ++i) {
        const double own = IsSplit ? 256 * products[2 * row][i] + products[2 * row + 1][i]
                                   : products[row][i] + centre * column_sums[i];
        entries[i] += own + sum * centres[i];
      }
    }
  };
  const Index columns = packed.rows - first_column;
  columns < tile_columns ? add_columns(columns) : add_columns(std::integral_constant<Index, tile_columns>());
}

template <bool IsSplit>
void add_tiles(const Packed& packed, double* gram) {
  constexpr Index height = IsSplit ? tile_rows : 2 * tile_rows;
  for (Index column = 0; column < packed.rows; column += tile_columns) {
    for (Index row = column; row < packed.rows; row += height) add_tile<IsSplit>(packed, row, column, gram);
  }
}

template <class Value>
void add_block(Packed& packed, const Used& used, double* gram) {
  if (pack_centred<Value>(packed, used)) return add_tiles<false>(packed, gram);
  pack_split<Value>(packed, used);
  add_tiles<true>(packed, gram);
}

Index scratch_size(Index rows) { return Packed::size(rows); }

/// The readers take turns on the cores, so threads take blocks as they come free.
bool add_blocks(const StoredPixels& pixels, bool of_differences, std::atomic<Index>& next_pixel, std::int16_t* scratch,
                double* gram) {
  Packed packed(scratch, pixels.selected_bands + 1);
  const bool is_unsigned = pixels.layout.type == SampleType::uint16;
  const Index step = of_differences ? block - 1 : block;
  for (Index first = next_pixel.fetch_add(step); first < pixels.count; first = next_pixel.fetch_add(step)) {
    const auto some = of_differences ? pixels.part(first, step).with_next() : pixels.part(first, step);
    Used used{};
    with_sample_type(pixels.layout.type, [&]<class Sample>(Sample) HWY_ATTR {
      if constexpr (sizeof(Sample) <= 2) used = copy_block<Sample>(some, packed);
    });
    const auto subtract = is_unsigned ? subtract_neighbours<std::uint16_t> : subtract_neighbours<std::int16_t>;
    if (of_differences && !subtract(some, packed, used)) return false;
    (is_unsigned && !of_differences ? add_block<std::uint16_t> : add_block<std::int16_t>)(packed, used, gram);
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
