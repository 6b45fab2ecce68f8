#include "nn/kernels/convolution.hpp"

#include "nn/kernels/cells.hpp"

namespace tessera::nn {
namespace portable {

using Four = Pack<4>;
constexpr int groups = channels / 4;
/// A thread's tile is so many pooled pixels of one row, in one group of four channels.
constexpr int tile = 4;
constexpr int rows_per_part = 4;

template <int depth>
KOKKOS_FORCEINLINE_FUNCTION void add_products(const float* corner, int side, const Four* weights,
                                              Four (&sums)[2][2 * tile]) {
  constexpr int step = depth % 4 == 0 ? 4 : 1;
  for (int first = 0; first < depth; first += step) {
    for (int ky = 0; ky < 3; ++ky) {
      Four weight[3][step];
      TESSERA_UNROLL for (int kx = 0; kx < 3; ++kx) {
        TESSERA_UNROLL for (int i = 0; i < step; ++i) weight[kx][i] =
            weights[((3 * ky + kx) * depth + first + i) * groups];
      }
      TESSERA_UNROLL for (int y = 0; y < 2; ++y) {
        const float* const line = corner + (y + ky) * side * depth + first;
        TESSERA_UNROLL for (int x = 0; x < 2 * tile + 2; ++x) {
          const auto input = *reinterpret_cast<const Pack<step>*>(line + x * depth);
          TESSERA_UNROLL for (int kx = 0; kx < 3; ++kx) {
            if (x < kx || x - kx >= 2 * tile) continue;
            TESSERA_UNROLL for (int i = 0; i < step; ++i) {
              TESSERA_UNROLL for (int c = 0; c < 4; ++c) sums[y][x - kx].at[c] += input.at[i] * weight[kx][i].at[c];
            }
          }
        }
      }
    }
  }
}

template <int depth>
void convolve(const engine::Exec& exec, const Convolution& layer) {
  const int pooled = layer.pooled();
  const int tiles = static_cast<int>(divide_up(pooled, tile));
  using Items = Kokkos::RangePolicy<engine::Exec, Kokkos::IndexType<int>, Kokkos::LaunchBounds<128, 3>>;
  Kokkos::parallel_for(
      "nn::convolve", Items(exec, 0, layer.images * pooled * tiles * groups), KOKKOS_LAMBDA(int item) {
        const int group = item % groups;
        const int own = item / groups % tiles * tile;
        // The last tile of a row moves left to stay inside it.
        const int left = own + tile > pooled ? pooled - tile : own;
        const int row = item / groups / tiles;
        const Four* const weights = reinterpret_cast<const Four*>(layer.weights) + group;
        Four sums[2][2 * tile];
        TESSERA_UNROLL for (int x = 0; x < 2 * tile; ++x) sums[0][x] = sums[1][x] = weights[taps * depth * groups];
        const Index corner = (Index{row / pooled} * layer.side + 2 * (row % pooled)) * layer.side + 2 * left;
        add_products<depth>(layer.inputs + corner * depth, layer.side, weights, sums);

        TESSERA_UNROLL for (int x = 0; x < tile; ++x) {
          if (left + x < own) continue;
          const Index at = (Index{row} * pooled + left + x) * groups + group;
          Four best{};
          std::uint32_t winners = 0;
          TESSERA_UNROLL for (int c = 0; c < 4; ++c) {
            std::uint32_t winner = no_winner;
            TESSERA_UNROLL for (int place = 0; place < 4; ++place) {
              const float sum = sums[place / 2][2 * x + place % 2].at[c];
              winner = sum > best.at[c] ? place : winner;
              best.at[c] = sum > best.at[c] ? sum : best.at[c];
            }
            winners |= winner << (8 * c);
          }
          reinterpret_cast<Four*>(layer.outputs)[at] = best;
          if (layer.winners != nullptr) reinterpret_cast<std::uint32_t*>(layer.winners)[at] = winners;
        }
      });
}

void weight_gradients(const engine::Exec& exec, const Convolution& layer, const float* of_outputs, float* parts) {
  const int pooled = layer.pooled();
  const int depth = layer.depth;
  const Index parts_per_image = divide_up(pooled, rows_per_part);
  Kokkos::parallel_for(
      "nn::weight_gradients", engine::Range(exec, 0, layer.images * parts_per_image * channels * depth),
      KOKKOS_LAMBDA(Index item) {
        const int plane = static_cast<int>(item % depth);
        const int channel = static_cast<int>(item / depth % channels);
        const Index image = item / depth / channels / parts_per_image;
        const int top = static_cast<int>(item / depth / channels % parts_per_image) * rows_per_part;
        const float* const inputs = layer.inputs + image * layer.side * layer.side * depth + plane;
        float sums[taps + 1] = {};
        for (int y = top; y < pooled && y < top + rows_per_part; ++y) {
          for (int x = 0; x < pooled; ++x) {
            const Index at = ((image * pooled + y) * pooled + x) * channels + channel;
            const int winner = layer.winners[at];
            const float gradient = of_outputs[at];
            if (winner == no_winner) continue;
            const float* const corner = inputs + ((2 * y + winner / 2) * layer.side + 2 * x + winner % 2) * depth;
            TESSERA_UNROLL for (int tap = 0; tap < taps; ++tap) {
              sums[tap] += gradient * corner[(tap / 3 * layer.side + tap % 3) * depth];
            }
            sums[taps] += gradient;
          }
        }
        float* const own = parts + item / depth * layer.weights_per_channel();
        TESSERA_UNROLL for (int tap = 0; tap < taps; ++tap) own[tap * depth + plane] = sums[tap];
        if (plane == 0) own[taps * depth] = sums[taps];
      });
}

void input_gradients(const engine::Exec& exec, const Convolution& layer, const float* of_outputs,
                     const float* by_channel, float* of_inputs) {
  const int pooled = layer.pooled();
  const int side = layer.side;
  Kokkos::parallel_for(
      "nn::input_gradients", engine::Range(exec, 0, Index{layer.images} * side * side * groups),
      KOKKOS_LAMBDA(Index item) {
        const int x = static_cast<int>(item / groups % side);
        const int y = static_cast<int>(item / groups / side % side);
        const Index image = item / groups / side / side;
        const Four* const weights = reinterpret_cast<const Four*>(by_channel) + item % groups;
        Four sums{};
        // The four pooled pixels whose windows may cover this one.
        for (int py = y < 2 ? 0 : y / 2 - 1; py <= y / 2 && py < pooled; ++py) {
          for (int px = x < 2 ? 0 : x / 2 - 1; px <= x / 2 && px < pooled; ++px) {
            const Index at = ((image * pooled + py) * pooled + px) * channels;
            for (int channel = 0; channel < channels; ++channel) {
              const int winner = layer.winners[at + channel];
              const int ky = y - 2 * py - winner / 2;
              const int kx = x - 2 * px - winner % 2;
              if (winner == no_winner || ky < 0 || ky > 2 || kx < 0 || kx > 2) continue;
              const Four weight = weights[(channel * taps + 3 * ky + kx) * groups];
              TESSERA_UNROLL for (int c = 0; c < 4; ++c) sums.at[c] += of_outputs[at + channel] * weight.at[c];
            }
          }
        }
        reinterpret_cast<Four*>(of_inputs)[item] = sums;
      });
}

}  // namespace portable

void convolve(engine::Device& device, const Convolution& layer) {
  if (engine::runs_simd_twin(device)) return simd::convolve(layer, device.threads());
  if (layer.depth == colours) return portable::convolve<colours>(engine::exec_of(device), layer);
  (layer.depth == 1 ? portable::convolve<1> : portable::convolve<channels>)(engine::exec_of(device), layer);
}

Index gradient_parts(const engine::Device& device, const Convolution& layer) {
  return layer.images * (engine::runs_simd_twin(device) ? 1 : divide_up(layer.pooled(), portable::rows_per_part));
}

void weight_gradients(engine::Device& device, const Convolution& layer, const float* of_outputs, float* parts) {
  if (engine::runs_simd_twin(device)) return simd::weight_gradients(layer, of_outputs, parts, device.threads());
  portable::weight_gradients(engine::exec_of(device), layer, of_outputs, parts);
}

void input_gradients(engine::Device& device, const Convolution& layer, const float* of_outputs, const float* by_channel,
                     float* of_inputs) {
  if (engine::runs_simd_twin(device)) {
    return simd::input_gradients(layer, of_outputs, by_channel, of_inputs, device.threads());
  }
  portable::input_gradients(engine::exec_of(device), layer, of_outputs, by_channel, of_inputs);
}

}  // namespace tessera::nn
