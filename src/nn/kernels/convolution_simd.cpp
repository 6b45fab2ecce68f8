#include <algorithm>

#include "nn/kernels/convolution.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/kernels/convolution_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// A vector holds neighbouring channels.

HWY_BEFORE_NAMESPACE();
namespace tessera::nn::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Floats>;
constexpr Floats d;
constexpr hn::RebindToSigned<Floats> whole;
constexpr hn::Rebind<std::uint8_t, Floats> bytes;
constexpr Index lanes = hn::MaxLanes(d);

/// A tile's sums fill the registers that the weights leave: 24 of 32, or 12 of 16.
constexpr Index tile = 3;
constexpr Index vectors = lanes == 16 ? 2 : 1;

template <Index depth, bool keeps_winners>
void convolve_row(const Convolution& layer, Index row) {
  const Index pooled = layer.pooled();
  const Index line = layer.side * depth;
  for (Index channel = 0; channel < channels; channel += vectors * lanes) {
    for (Index own = 0; own < pooled; own += tile) {
      const Index left = std::min(own, pooled - tile);
      const float* weights = layer.weights + channel;
      Vector sums[2][2 * tile][vectors];
      for (Index v = 0; v < vectors; ++v) {
        for (Index x = 0; x < 2 * tile; ++x)
          sums[0][x][v] = sums[1][x][v] = LoadU(d, weights + taps * depth * channels + v * lanes);
      }
      const float* inputs = layer.inputs + (row / pooled * layer.side + 2 * (row % pooled)) * line + 2 * left * depth;
      for (int ky = 0; ky < 3; ++ky, inputs += line) {
        // The three taps of a line, with all their channels, are one run of the input.
#pragma GCC unroll 1
        for (Index k = 0; k < 3 * depth; ++k, weights += channels) {
          Vector weight[vectors];
          for (Index v = 0; v < vectors; ++v) weight[v] = LoadU(d, weights + v * lanes);
          for (Index y = 0; y < 2; ++y) {
            for (Index x = 0; x < 2 * tile; ++x) {
              const Vector input = Set(d, inputs[y * line + x * depth + k]);
              for (Index v = 0; v < vectors; ++v) sums[y][x][v] = MulAdd(input, weight[v], sums[y][x][v]);
            }
          }
        }
      }
#pragma GCC unroll 3
      for (Index x = 0; x < tile; ++x) {
#pragma GCC unroll 2
        for (Index v = 0; v < vectors; ++v) {
          const Index at = (row * pooled + left + x) * channels + channel + v * lanes;
          Vector best = Zero(d);
          auto winner = Set(whole, no_winner);
          for (int place = 0; place < 4; ++place) {
            const Vector sum = sums[place / 2][2 * x + place % 2][v];
            if (keeps_winners) winner = IfThenElse(RebindMask(whole, Gt(sum, best)), Set(whole, place), winner);
            best = Max(sum, best);
          }
          StoreU(best, d, layer.outputs + at);
          if (keeps_winners) StoreU(DemoteTo(bytes, winner), bytes, layer.winners + at);
        }
      }
    }
  }
}

/// Inference on a grey image, whose nine weights stay in registers for a whole row.
void convolve_grey_row(const Convolution& layer, Index row) {
  const Index pooled = layer.pooled();
  const Index side = layer.side;
  const float* const inputs = layer.inputs + (row / pooled * side + 2 * (row % pooled)) * side;
  float* const outputs = layer.outputs + row * pooled * channels;
  for (Index channel = 0; channel < channels; channel += lanes) {
    Vector weights[taps + 1];
    for (Index tap = 0; tap <= taps; ++tap) weights[tap] = LoadU(d, layer.weights + tap * channels + channel);
    for (Index x = 0; x < pooled; ++x) {
      Vector sums[4] = {weights[taps], weights[taps], weights[taps], weights[taps]};
#pragma GCC unroll 16
      for (Index pixel = 0; pixel < 16; ++pixel) {
        const Vector input = Set(d, inputs[pixel / 4 * side + 2 * x + pixel % 4]);
#pragma GCC unroll 4
        for (Index place = 0; place < 4; ++place) {
          const Index ky = pixel / 4 - place / 2;
          const Index kx = pixel % 4 - place % 2;
          if (ky >= 0 && ky < 3 && kx >= 0 && kx < 3) sums[place] = MulAdd(input, weights[3 * ky + kx], sums[place]);
        }
      }
      StoreU(Max(Max(Max(sums[0], sums[1]), Max(sums[2], sums[3])), Zero(d)), d, outputs + x * channels + channel);
    }
  }
}

void convolve_any_row(const Convolution& layer, Index row) {
  const bool trains = layer.winners != nullptr;
  if (layer.depth == 1) return (trains ? convolve_row<1, true> : convolve_grey_row)(layer, row);
  if (layer.depth == colours) return (trains ? convolve_row<colours, true> : convolve_row<colours, false>)(layer, row);
  convolve_row<channels, true>(layer, row);
}

/// For one plane of the images. They have too few for a run to vectorise, so all four places are computed and three
/// are masked.
template <Index depth>
void first_weight_gradients(const Convolution& layer, const float* of_outputs, float* part, Index image, Index plane) {
  const Index pooled = layer.pooled();
  const Index side = layer.side;
  for (Index channel = 0; channel < channels; channel += lanes) {
    Vector sums[taps + 1];
    for (auto& sum : sums) sum = Zero(d);
    for (Index y = 0; y < pooled; ++y) {
      for (Index x = 0; x < pooled; ++x) {
        const Index at = ((image * pooled + y) * pooled + x) * channels + channel;
        const auto winner = PromoteTo(whole, LoadU(bytes, layer.winners + at));
        const float* const corner = layer.inputs + ((image * side + 2 * y) * side + 2 * x) * depth + plane;
#pragma GCC unroll 4
        for (int place = 0; place < 4; ++place) {
          const Vector gradient =
              IfThenElseZero(RebindMask(d, Eq(winner, Set(whole, place))), LoadU(d, of_outputs + at));
          for (int tap = 0; tap < taps; ++tap) {
            const Index pixel = (place / 2 + tap / 3) * side + place % 2 + tap % 3;
            sums[tap] = MulAdd(gradient, Set(d, corner[pixel * depth]), sums[tap]);
          }
          sums[taps] = Add(sums[taps], gradient);
        }
      }
    }
    for (int tap = 0; tap <= taps; ++tap) {
      float values[lanes];
      StoreU(sums[tap], d, values);
      const Index weight = tap * depth + (tap < taps ? plane : 0);
      for (Index lane = 0; lane < lanes; ++lane) part[(channel + lane) * (taps * depth + 1) + weight] = values[lane];
    }
  }
}

/// The outputs of one row and channel that have a gradient, each with its window's place in the input image.
struct Winners {
  Winners(const Convolution& layer, const float* of_outputs, Index image, Index y, Index channel) {
    const Index pooled = layer.pooled();
    const Index first = (image * pooled + y) * pooled * channels + channel;
    for (Index x = 0; x < pooled; ++x) {
      const int winner = layer.winners[first + x * channels];
      corners[count] = ((2 * y + winner / 2) * layer.side + 2 * x + winner % 2) * channels;
      gradients[count] = of_outputs[first + x * channels];
      count += winner == no_winner ? 0 : 1;
    }
  }

  int count = 0;
  Index corners[max_side / 4];
  float gradients[max_side / 4];
};

/// A window's weights are taken in runs of so many vectors, which stay in registers while the winners go by.
constexpr Index run = 6;
constexpr Index window_line = 3 * Index{channels};

void weight_gradients_of(const Convolution& layer, const float* of_outputs, float* parts, Index image) {
  const Index per_channel = layer.weights_per_channel();
  float* const part = parts + image * channels * per_channel;
  if (layer.depth == 1) return first_weight_gradients<1>(layer, of_outputs, part, image, 0);
  if (layer.depth == colours) {
    for (Index plane = 0; plane < colours; ++plane)
      first_weight_gradients<colours>(layer, of_outputs, part, image, plane);
    return;
  }
  const Index line = Index{layer.side} * channels;
  std::fill_n(part, channels * per_channel, 0);
  for (Index y = 0; y < layer.pooled(); ++y) {
    for (Index channel = 0; channel < channels; ++channel) {
      const Winners winners(layer, of_outputs, image, y, channel);
      float* const own = part + channel * per_channel;
      for (Index k = 0; k < 3 * window_line; k += run * lanes) {
        const float* const inputs = layer.inputs + (image * layer.side + k / window_line) * line + k % window_line;
        Vector sums[run];
        for (Index v = 0; v < run; ++v) sums[v] = LoadU(d, own + k + v * lanes);
        for (int i = 0; i < winners.count; ++i) {
          const Vector gradient = Set(d, winners.gradients[i]);
          for (Index v = 0; v < run; ++v)
            sums[v] = MulAdd(gradient, LoadU(d, inputs + winners.corners[i] + v * lanes), sums[v]);
        }
        for (Index v = 0; v < run; ++v) StoreU(sums[v], d, own + k + v * lanes);
      }
      float bias = 0;
      for (int i = 0; i < winners.count; ++i) bias += winners.gradients[i];
      own[per_channel - 1] += bias;
    }
  }
}

void input_gradients_of(const Convolution& layer, const float* of_outputs, const float* by_channel, float* of_inputs,
                        Index image) {
  const Index line = Index{layer.side} * channels;
  float* const own = of_inputs + image * layer.side * line;
  std::fill_n(own, layer.side * line, 0);
  for (Index y = 0; y < layer.pooled(); ++y) {
    for (Index channel = 0; channel < channels; ++channel) {
      const Winners winners(layer, of_outputs, image, y, channel);
      for (Index k = 0; k < 3 * window_line; k += run * lanes) {
        Vector weights[run];
        for (Index v = 0; v < run; ++v) weights[v] = LoadU(d, by_channel + channel * 3 * window_line + k + v * lanes);
        for (int i = 0; i < winners.count; ++i) {
          const Vector gradient = Set(d, winners.gradients[i]);
          float* const sums = own + winners.corners[i] + k / window_line * line + k % window_line;
          for (Index v = 0; v < run; ++v)
            StoreU(MulAdd(gradient, weights[v], LoadU(d, sums + v * lanes)), d, sums + v * lanes);
        }
      }
    }
  }
}

}  // namespace tessera::nn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::nn::simd {

HWY_EXPORT(convolve_any_row);
HWY_EXPORT(weight_gradients_of);
HWY_EXPORT(input_gradients_of);

void convolve(const Convolution& layer, int threads) {
#pragma omp parallel for num_threads(threads) schedule(static)
  for (int row = 0; row < layer.images * layer.pooled(); ++row) HWY_DYNAMIC_DISPATCH(convolve_any_row)(layer, row);
}

void weight_gradients(const Convolution& layer, std::span<const float> of_outputs, std::span<float> parts,
                      int threads) {
#pragma omp parallel for num_threads(threads) schedule(static)
  for (int image = 0; image < layer.images; ++image) {
    HWY_DYNAMIC_DISPATCH(weight_gradients_of)(layer, of_outputs.data(), parts.data(), image);
  }
}

void input_gradients(const Convolution& layer, std::span<const float> of_outputs, std::span<const float> by_channel,
                     std::span<float> of_inputs, int threads) {
#pragma omp parallel for num_threads(threads) schedule(static)
  for (int image = 0; image < layer.images; ++image) {
    HWY_DYNAMIC_DISPATCH(input_gradients_of)(layer, of_outputs.data(), by_channel.data(), of_inputs.data(), image);
  }
}

}  // namespace tessera::nn::simd
#endif
