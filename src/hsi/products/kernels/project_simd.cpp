#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "hsi/products/kernels/project.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hsi/products/kernels/project_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessera::hsi::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Doubles = hn::CappedTag<double, 8>;
constexpr Index lanes = hn::MaxLanes(Doubles());
constexpr Index block_rows = PackedMap::block_rows;
/// So many widened pixels fit in a core's L2 cache beside the weights.
constexpr Index run = 128;
/// An odd number of cache lines, so that the rows do not compete for the same cache sets.
constexpr Index stride = run + 8;

/// Fills the rows of `outputs`, or if `SumsSquares` its one row with the sum of their squares.
template <bool SumsSquares>
void apply(const PackedMap& map, const Chunk& chunk, const double* inputs, double* outputs) {
  const Doubles d;
  for (Index pixel = 0; pixel < chunk.pixels; pixel += 2 * lanes) {
    double* row = outputs + pixel;
    if (SumsSquares) std::fill_n(row, 2 * lanes, 0.0);
    for (const auto& block : map.blocks) {
      const double* weights = map.values.data() + block.start;
      hn::Vec<Doubles> sums[block_rows][2];
#pragma GCC unroll 6
      for (Index i = 0; i < block_rows; ++i) sums[i][0] = sums[i][1] = hn::Set(d, weights[i]);
      const double* input = inputs + block.first_column * stride + pixel;
#pragma GCC unroll 2
      for (Index column = 0; column < block.columns; ++column, input += stride) {
        weights += block_rows;
        const auto left = hn::Load(d, input);
        const auto right = hn::Load(d, input + lanes);
#pragma GCC unroll 6
        for (Index i = 0; i < block_rows; ++i) {
          const auto weight = hn::Set(d, weights[i]);
          sums[i][0] = hn::MulAdd(weight, left, sums[i][0]);
          sums[i][1] = hn::MulAdd(weight, right, sums[i][1]);
        }
      }
#pragma GCC unroll 2
      for (Index half = 0; half < 2; ++half) {
        auto squares = hn::Load(d, row + half * lanes);
#pragma GCC unroll 6
        for (Index i = 0; i < block_rows; ++i) {
          squares = hn::MulAdd(sums[i][half], sums[i][half], squares);
          if (!SumsSquares) hn::Store(sums[i][half], d, row + i * stride + half * lanes);
        }
        if (SumsSquares) hn::Store(squares, d, row + half * lanes);
      }
      if (!SumsSquares) row += block_rows * stride;
    }
  }
}

template <Score Kind>
void write_rows(const double* outputs, Index rows, const Chunk& chunk, const Planes& planes) {
  const double* const used = chunk.used();
  const double* const lengths = chunk.squared_lengths();
  const float blank = planes.blank;
  for (Index row = 0; row < rows; ++row, outputs += stride) {
    float* __restrict__ const scores = planes.values.data() + row * planes.plane_stride;
    for (Index i = 0; i < chunk.pixels; ++i) {
      const float score = score_of<Kind>(outputs[i], lengths[i]);
      scores[i * planes.pixel_stride] = used[i] != 0 ? score : blank;
    }
  }
}

void write_best(Score score, Index count, Index pixels, const Planes& planes) {
  const float sign = score == Score::angle ? -1 : 1;
  std::array<float, run> greatest;
  std::array<float, run> best;
  for (Index i = 0; i < pixels; ++i) {
    greatest[i] = sign * planes.values[i];
    best[i] = std::isnan(greatest[i]) ? NAN : 0;
  }
  for (Index plane = 1; plane < count; ++plane) {
    const auto number = static_cast<float>(plane);
    for (Index i = 0; i < pixels; ++i) {
      const float value = sign * planes.values[plane * planes.plane_stride + i];
      best[i] = value > greatest[i] ? number : best[i];
      greatest[i] = value > greatest[i] ? value : greatest[i];
    }
  }
  std::copy_n(best.begin(), pixels, &planes.values[count * planes.plane_stride]);
}

}  // namespace

/// The readers and the writer take turns on the cores, so threads take runs as they come free.
void project_runs(const PackedFilterBank& bank, const StoredPixels& pixels, std::span<const BandMap> band_maps,
                  const Planes& planes, std::atomic<Index>& next_pixel) {
  const auto& [whitening, filters, synthesis, score, marks_best] = bank;
  const Index chunk_rows = pixels.selected_bands + Chunk::extra_rows;
  const Index filter_rows = round_up(filters.rows, block_rows);
  const Index size = (chunk_rows + filter_rows + round_up(synthesis.rows, block_rows)) * stride;
  const auto scratch = hwy::AllocateAligned<double>(size);
  std::fill_n(scratch.get(), size, 0.0);
  double* const outputs = scratch.get() + chunk_rows * stride;
  double* const spectra = outputs + filter_rows * stride;
  const auto write = score == Score::linear  ? write_rows<Score::linear>
                     : score == Score::angle ? write_rows<Score::angle>
                                             : write_rows<Score::squared_cosine>;

  for (Index first = next_pixel.fetch_add(run); first < pixels.count; first = next_pixel.fetch_add(run)) {
    const auto some = pixels.part(first, run);
    const Chunk chunk{scratch.get(), pixels.selected_bands, some.count, stride};
    simd::widen({some, band_maps.data(), chunk}, 1);
    apply<true>(whitening, chunk, chunk.values, chunk.squared_lengths());
    apply<false>(filters, chunk, chunk.values, outputs);
    apply<false>(synthesis, chunk, outputs, spectra);

    const auto own = planes.from(0, first);
    write(filters.rows > 0 ? outputs : chunk.squared_lengths(), std::max<Index>(1, filters.rows), chunk, own);
    if (synthesis.rows > 0) write(spectra, synthesis.rows, chunk, own.from(filters.rows, 0));
    if (marks_best) write_best(score, filters.rows, some.count, own);
  }
}

}  // namespace tessera::hsi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::hsi::simd {

HWY_EXPORT(project_runs);

PackedMap::PackedMap(const Matrix& weights) : rows(weights.rows()) {
  const Index inputs = weights.columns() - 1;
  for (Index top = 0; top < rows; top += block_rows) {
    const Index height = std::min(block_rows, rows - top);
    const auto is_zero = [&](Index column) {
      for (Index i = 0; i < height; ++i) {
        if (weights(top + i, column) != 0) return false;
      }
      return true;
    };
    const auto append = [&](Index column) {
      for (Index i = 0; i < block_rows; ++i) values.push_back(i < height ? weights(top + i, column) : 0);
    };
    Index first = 0;
    Index end = inputs;
    while (end > 0 && is_zero(end - 1)) --end;
    while (first < end && is_zero(first)) ++first;
    blocks.push_back({first, end - first, std::ssize(values)});
    append(inputs);
    for (Index column = first; column < end; ++column) append(column);
  }
}

void project(const PackedFilterBank& bank, const StoredPixels& pixels, std::span<const BandMap> band_maps,
             const Planes& planes, int threads) {
  std::atomic<Index> next_pixel = 0;
#pragma omp parallel num_threads(threads)
  HWY_DYNAMIC_DISPATCH(project_runs)(bank, pixels, band_maps, planes, next_pixel);
}

}  // namespace tessera::hsi::simd
#endif
