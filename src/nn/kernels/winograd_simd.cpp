#include <algorithm>
#include <numbers>

#include "nn/kernels/convolution.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/kernels/winograd_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// Winograd's F(4x4, 3x3) gives a tile of 4 x 4 sums, and so 2 x 2 pooled pixels, from its 6 x 6 inputs with 36 products
// for each pair of channels, where the definition takes 144. A vector holds neighbouring channels.

HWY_BEFORE_NAMESPACE();
namespace tessera::nn::winograd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Floats>;
constexpr Floats d;
constexpr Index lanes = hn::MaxLanes(d);

// Polynomials are evaluated at 0, at plus and minus these two, and at infinity. The usual 1 and 2 lose more digits.
constexpr float near = std::numbers::sqrt2_v<float> / 2;
constexpr float far = std::numbers::sqrt2_v<float>;

constexpr Index points = 6;
constexpr Index terms = points * points;
constexpr Index matrix_size = Index{channels} * channels;
/// So many tiles share each pass over the weights. Their sums fill the registers that those leave: 24 of 32, or 12
/// of 16.
constexpr Index block = lanes == 16 ? 12 : 6;
// The spare cache line puts the terms into different sets.
constexpr Index weights_pitch = matrix_size + 16;
constexpr Index term_pitch = block * channels + 16;

using Line = Vector[points];

HWY_INLINE Vector plus(Vector sum, float factor, Vector other) { return MulAdd(Set(d, factor), other, sum); }

HWY_INLINE void transform_taps(Vector first, Vector middle, Vector last, Line& out) {
  const auto at = [&](float point, float divisor)
                      HWY_ATTR { return plus(plus(first, point, middle), point * point, last) * Set(d, 1 / divisor); };
  out[0] = first;
  out[1] = at(near, -1.5F);
  out[2] = at(-near, -1.5F);
  out[3] = at(far, 6);
  out[4] = at(-far, 6);
  out[5] = last;
}

/// From (tap, input, output) to (term, input, output).
void transform_weights(const float* weights, float* transformed) {
  for (Index i = 0; i < matrix_size; i += lanes) {
    const auto tap = [&](Index number) HWY_ATTR { return LoadU(d, weights + number * matrix_size + i); };
    Line rows[3];
    for (Index y = 0; y < 3; ++y) transform_taps(tap(3 * y), tap(3 * y + 1), tap(3 * y + 2), rows[y]);
    for (Index x = 0; x < points; ++x) {
      Line column;
      transform_taps(rows[0][x], rows[1][x], rows[2][x], column);
      for (Index y = 0; y < points; ++y) Store(column[y], d, transformed + (points * y + x) * weights_pitch + i);
    }
  }
}

HWY_INLINE void transform_line(const float* from, Index from_pitch, float* to, Index to_pitch) {
  const auto in = [&](Index i) HWY_ATTR { return LoadU(d, from + i * from_pitch); };
  const Line own = {in(0), in(1), in(2), in(3), in(4), in(5)};
  const Vector near_even = plus(own[4], -2, own[2]);
  const Vector near_odd = plus(own[3], -2, own[1]);
  const Vector far_even = plus(own[4], -0.5F, own[2]);
  const Vector far_odd = plus(own[3], -0.5F, own[1]);
  Store(plus(own[0] + own[4], -2.5F, own[2]), d, to);
  Store(plus(near_even, near, near_odd), d, to + to_pitch);
  Store(plus(near_even, -near, near_odd), d, to + 2 * to_pitch);
  Store(plus(far_even, far, far_odd), d, to + 3 * to_pitch);
  Store(plus(far_even, -far, far_odd), d, to + 4 * to_pitch);
  Store(plus(own[1] + own[5], -2.5F, own[3]), d, to + 5 * to_pitch);
}

HWY_NOINLINE void transform_inputs(const float* corner, Index line, float* transformed) {
  constexpr Index row = points * channels;
  HWY_ALIGN float columns[points * row];
  for (Index i = 0; i < row; i += lanes) transform_line(corner + i, line, columns + i, row);
  for (Index y = 0; y < points; ++y) {
    for (Index channel = 0; channel < channels; channel += lanes)
      transform_line(columns + y * row + channel, channels, transformed + y * points * term_pitch + channel,
                     term_pitch);
  }
}

/// Of one term: (tile, input) times (input, output).
HWY_NOINLINE void multiply(const float* inputs, const float* weights, float* products) {
  constexpr Index vectors = 2;
#pragma GCC unroll 1
  for (Index channel = 0; channel < channels; channel += vectors * lanes) {
    Vector sums[block * vectors];
#pragma GCC unroll 24
    for (auto& sum : sums) sum = Zero(d);
#pragma GCC unroll 4
    for (Index k = 0; k < channels; ++k) {
#pragma GCC unroll 24
      for (Index i = 0; i < block * vectors; ++i) {
        sums[i] = MulAdd(Set(d, inputs[i / vectors * channels + k]),
                         Load(d, weights + k * channels + channel + i % vectors * lanes), sums[i]);
      }
    }
#pragma GCC unroll 24
    for (Index i = 0; i < block * vectors; ++i)
      Store(sums[i], d, products + i / vectors * channels + channel + i % vectors * lanes);
  }
}

HWY_INLINE void transform_back(const float* from, Index pitch, Vector (&sums)[4]) {
  const auto in = [&](Index i) HWY_ATTR { return Load(d, from + i * pitch); };
  const Vector near_even = in(1) + in(2);
  const Vector near_odd = in(1) - in(2);
  const Vector far_even = in(3) + in(4);
  const Vector far_odd = in(3) - in(4);
  sums[0] = in(0) + near_even + far_even;
  sums[1] = plus(near_odd * Set(d, near), far, far_odd);
  sums[2] = plus(far_even + far_even, 0.5F, near_even);
  sums[3] = plus(plus(in(5), near / 2, near_odd), 2 * far, far_odd);
}

/// Where a tile's pooled pixels go. In an odd number of them, the last tile of a row or column moves back by one, and
/// leaves the pixel that it shares to its neighbour.
struct Tile {
  float* outputs;
  Index first_row;
  Index first_column;
};

HWY_NOINLINE void pool(const float* products, const float* biases, const Tile& tile, Index line) {
  constexpr Index row = points * channels;
  HWY_ALIGN float rows[4 * row];
  Vector sums[4];
  for (Index x = 0; x < points; ++x) {
    for (Index channel = 0; channel < channels; channel += lanes) {
      transform_back(products + x * term_pitch + channel, points * term_pitch, sums);
      for (Index y = 0; y < 4; ++y) Store(sums[y], d, rows + y * row + x * channels + channel);
    }
  }
  for (Index y = tile.first_row; y < 2; ++y) {
    for (Index channel = 0; channel < channels; channel += lanes) {
      Vector lower[4];
      transform_back(rows + 2 * y * row + channel, channels, sums);
      transform_back(rows + (2 * y + 1) * row + channel, channels, lower);
      for (Index x = 0; x < 2; ++x) {
        if (x < tile.first_column) continue;
        const Vector best = Max(Max(sums[2 * x], sums[2 * x + 1]), Max(lower[2 * x], lower[2 * x + 1]));
        StoreU(Max(best + LoadU(d, biases + channel), Zero(d)), d, tile.outputs + y * line + x * channels + channel);
      }
    }
  }
}

/// The tiles from `first` to `end`, counted through all images.
void convolve_tiles(const Convolution& layer, int first, int end) {
  HWY_ALIGN float weights[terms * weights_pitch];
  // Each term's products take the place of the inputs of the term before.
  HWY_ALIGN float values[(1 + terms) * term_pitch] = {};
  transform_weights(layer.weights, weights);
  const int pooled = layer.pooled();
  const int across = (pooled + 1) / 2;
  const Index line = Index{layer.side} * channels;
  for (; first < end; first += block) {
    const Index count = std::min<Index>(block, end - first);
    Tile tiles[block];
    for (int i = 0; i < count; ++i) {
      const Index image = (first + i) / (across * across);
      const int row = (first + i) / across % across * 2;
      const int column = (first + i) % across * 2;
      const Index y = std::min(row, pooled - 2);
      const Index x = std::min(column, pooled - 2);
      tiles[i] = {layer.outputs + ((image * pooled + y) * pooled + x) * channels, row - y, column - x};
      transform_inputs(layer.inputs + (image * layer.side + 2 * y) * line + 2 * x * channels, line,
                       values + term_pitch + Index{i} * channels);
    }
    for (Index term = 0; term < terms; ++term)
      multiply(values + (term + 1) * term_pitch, weights + term * weights_pitch, values + term * term_pitch);
    for (Index i = 0; i < count; ++i)
      pool(values + i * channels, layer.weights + taps * matrix_size, tiles[i], Index{pooled} * channels);
  }
}

}  // namespace tessera::nn::winograd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::nn::winograd {

HWY_EXPORT(convolve_tiles);

void convolve(const Convolution& layer, int threads) {
  const Index across = divide_up(layer.pooled(), 2);
  const auto end_of = [&](Index parts) { return static_cast<int>(layer.images * across * across * parts / threads); };
#pragma omp parallel for num_threads(threads) schedule(static)
  for (Index part = 0; part < threads; ++part)
    HWY_DYNAMIC_DISPATCH(convolve_tiles)(layer, end_of(part), end_of(part + 1));
}

}  // namespace tessera::nn::winograd
#endif
