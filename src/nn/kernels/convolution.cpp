#include "nn/kernels/convolution.hpp"

#include "nn/kernels/cells.hpp"

#ifdef KOKKOS_ENABLE_CUDA
#include "nn/kernels/convolution_cuda.inl"
#endif

namespace tessera::nn {
namespace portable {

constexpr int groups = channels / 4;
/// A thread's tile is so many pooled pixels of one row, in one group of four channels.
constexpr int tile = 4;
constexpr int rows_per_part = 4;

/// `corner` is the tile's first input pixel.
template <int depth, int step>
KOKKOS_FORCEINLINE_FUNCTION void add_products(const View<const Pack<step>*>& inputs, Index corner, int side,
                                              const View<const Four*>& weights, Index group,
                                              Four (&sums)[2][2 * tile]) {
  constexpr int packs = depth / step;
  for (int pack = 0; pack < packs; ++pack) {
    for (int ky = 0; ky < 3; ++ky) {
      Four weight[3][step];
      TESSERA_UNROLL for (int kx = 0; kx < 3; ++kx) {
        TESSERA_UNROLL for (int i = 0; i < step; ++i) weight[kx][i] =
            weights(group + ((3 * ky + kx) * depth + pack * step + i) * groups);
      }
      TESSERA_UNROLL for (int y = 0; y < 2; ++y) {
        const Index line = corner * packs + ((y + ky) * side * packs + pack);
        TESSERA_UNROLL for (int x = 0; x < 2 * tile + 2; ++x) {
          const auto input = inputs(line + x * packs);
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
  // So many channels of an input pixel are loaded at once.
  constexpr int step = depth % 4 == 0 ? 4 : 1;
  const auto inputs = packs_of<const Pack<step>>(layer.inputs, layer.input_values());
  const auto weights = packs_of<const Four>(layer.weights, Index{channels} * layer.weights_per_channel());
  const auto outputs = packs_of<Four>(layer.outputs, layer.output_values());
  const View<std::uint32_t*> all_winners(reinterpret_cast<std::uint32_t*>(layer.winners), outputs.size());
  using Items = Kokkos::RangePolicy<engine::Exec, Kokkos::IndexType<int>, Kokkos::LaunchBounds<128, 3>>;
  Kokkos::parallel_for(
      "nn::convolve", Items(exec, 0, layer.images * pooled * tiles * groups), KOKKOS_LAMBDA(int item) {
        const int group = item % groups;
        const int own = item / groups % tiles * tile;
        // The last tile of a row moves left to stay inside it.
        const int left = own + tile > pooled ? pooled - tile : own;
        const int row = item / groups / tiles;
        Four sums[2][2 * tile];
        TESSERA_UNROLL for (int x = 0; x < 2 * tile; ++x) sums[0][x] = sums[1][x] =
            weights(taps * depth * groups + group);
        const Index corner = (Index{row / pooled} * layer.side + 2 * (row % pooled)) * layer.side + 2 * left;
        add_products<depth>(inputs, corner, layer.side, weights, group, sums);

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
          outputs(at) = best;
          if (layer.winners != nullptr) all_winners(at) = winners;
        }
      });
}

void weight_gradients(const engine::Exec& exec, const Convolution& layer, View<const float*> of_outputs,
                      View<float*> parts) {
  const View<const float*> inputs(layer.inputs, layer.input_values());
  const View<const std::uint8_t*> winners(layer.winners, layer.output_values());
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
        const Index first = image * layer.side * layer.side * depth + plane;
        float sums[taps + 1] = {};
        for (int y = top; y < pooled && y < top + rows_per_part; ++y) {
          for (int x = 0; x < pooled; ++x) {
            const Index at = ((image * pooled + y) * pooled + x) * channels + channel;
            const int winner = winners(at);
            const float gradient = of_outputs(at);
            if (winner == no_winner) continue;
            const Index corner = first + ((2 * y + winner / 2) * layer.side + 2 * x + winner % 2) * depth;
            TESSERA_UNROLL for (int tap = 0; tap < taps; ++tap) {
              sums[tap] += gradient * inputs(corner + (tap / 3 * layer.side + tap % 3) * depth);
            }
            sums[taps] += gradient;
          }
        }
        const Index own = item / depth * layer.weights_per_channel();
        TESSERA_UNROLL for (int tap = 0; tap < taps; ++tap) parts(own + tap * depth + plane) = sums[tap];
        if (plane == 0) parts(own + taps * depth) = sums[taps];
      });
}

void input_gradients(const engine::Exec& exec, const Convolution& layer, View<const float*> of_outputs,
                     View<const Four*> by_channel, View<Four*> of_inputs) {
  const View<const std::uint8_t*> winners(layer.winners, layer.output_values());
  const int pooled = layer.pooled();
  const int side = layer.side;
  Kokkos::parallel_for(
      "nn::input_gradients", engine::Range(exec, 0, Index{layer.images} * side * side * groups),
      KOKKOS_LAMBDA(Index item) {
        const int x = static_cast<int>(item / groups % side);
        const int y = static_cast<int>(item / groups / side % side);
        const Index image = item / groups / side / side;
        const Index group = item % groups;
        Four sums{};
        // The four pooled pixels whose windows may cover this one.
        for (int py = y < 2 ? 0 : y / 2 - 1; py <= y / 2 && py < pooled; ++py) {
          for (int px = x < 2 ? 0 : x / 2 - 1; px <= x / 2 && px < pooled; ++px) {
            const Index at = ((image * pooled + py) * pooled + px) * channels;
            for (int channel = 0; channel < channels; ++channel) {
              const int winner = winners(at + channel);
              const int ky = y - 2 * py - winner / 2;
              const int kx = x - 2 * px - winner % 2;
              if (winner == no_winner || ky < 0 || ky > 2 || kx < 0 || kx > 2) continue;
              const Four weight = by_channel(group + (channel * taps + 3 * ky + kx) * groups);
              TESSERA_UNROLL for (int c = 0; c < 4; ++c) sums.at[c] += of_outputs(at + channel) * weight.at[c];
            }
          }
        }
        of_inputs(item) = sums;
      });
}

}  // namespace portable

void convolve(engine::Device& device, const Convolution& layer) {
  const bool infers_from_channels = layer.depth == channels && layer.winners == nullptr;
  const engine::TwinRegion region(device, infers_from_channels ? "nn::convolve_in_inference" : "nn::convolve");
#ifdef KOKKOS_ENABLE_CUDA
  if (tensor::suits(device, layer)) return tensor::convolve(engine::exec_of(device), layer);
#endif
  if (engine::runs_simd_twin(device))
    return (infers_from_channels ? winograd::convolve : simd::convolve)(layer, device.threads());
  if (layer.depth == colours) return portable::convolve<colours>(engine::exec_of(device), layer);
  (layer.depth == 1 ? portable::convolve<1> : portable::convolve<channels>)(engine::exec_of(device), layer);
}

Index gradient_parts(const engine::Device& device, const Convolution& layer) {
  return layer.images * (engine::runs_simd_twin(device) ? 1 : divide_up(layer.pooled(), portable::rows_per_part));
}

void weight_gradients(engine::Device& device, const Convolution& layer, std::span<const float> of_outputs,
                      std::span<float> parts) {
  const engine::TwinRegion region(device, "nn::weight_gradients");
  if (engine::runs_simd_twin(device)) return simd::weight_gradients(layer, of_outputs, parts, device.threads());
  portable::weight_gradients(engine::exec_of(device), layer, view_of(of_outputs), view_of(parts));
}

void input_gradients(engine::Device& device, const Convolution& layer, std::span<const float> of_outputs,
                     std::span<const float> by_channel, std::span<float> of_inputs) {
  const engine::TwinRegion region(device, "nn::input_gradients");
  if (engine::runs_simd_twin(device)) {
    return simd::input_gradients(layer, of_outputs, by_channel, of_inputs, device.threads());
  }
  portable::input_gradients(engine::exec_of(device), layer, view_of(of_outputs),
                            packs_of<const Four>(by_channel.data(), std::ssize(by_channel)),
                            packs_of<Four>(of_inputs.data(), std::ssize(of_inputs)));
}

}  // namespace tessera::nn
