#include "stereo/kernels/census.hpp"

#include "stereo/kernels/portable.hpp"

#ifdef KOKKOS_ENABLE_CUDA
#include "stereo/kernels/census_cuda.inl"
#include "stereo/kernels/transform_cuda.inl"
#endif

namespace tessera::stereo {
namespace portable {

template <Pattern pattern>
void transform(engine::Device& device, const Pairs& pairs, const Signatures& all) {
  const PairsView grey(pairs);
  const SignaturesView signatures(all);
  for_each_pixel(
      device, "stereo::transform", 2 * pairs.frames, pairs.size, KOKKOS_LAMBDA(Pixel pixel) {
        const int frame = pixel.frame / 2;
        const int side = pixel.frame % 2;
        const std::uint32_t centre = grey(frame, side, pixel.y, pixel.x);
        std::uint32_t bits = 0;
        int count = 0;
        for (int dy = -census_radius; dy <= census_radius; ++dy) {
          const int y = clamped(pixel.y + dy, signatures.rows);
          for (int dx = -census_radius; dx <= census_radius; ++dx) {
            if (!compares(pattern, dy, dx)) continue;
            bits = 2 * bits + (grey(frame, side, y, clamped(pixel.x + dx, signatures.columns)) < centre ? 1 : 0);
            if (++count % Signatures::word_bits != 0 && count != bits_of(pattern)) continue;
            signatures(frame, side, (count - 1) / Signatures::word_bits, pixel.y, pixel.x) =
                centre << Signatures::word_bits | bits;
            bits = 0;
          }
        }
      });
}

KOKKOS_INLINE_FUNCTION int box_sum(const SignaturesView& signatures, const Search& search, Pixel pixel, int candidate) {
  int sum = 0;
  for (int dy = -search.radius(); dy <= search.radius(); ++dy) {
    const int y = clamped(pixel.y + dy, signatures.rows);
    for (int dx = -search.radius(); dx <= search.radius(); ++dx) {
      const int x = clamped(pixel.x + dx, signatures.columns);
      sum +=
          signatures.hamming(pixel.frame, y, x, clamped(x - search.first - candidate, signatures.columns), search.clip);
    }
  }
  return sum;
}

void choose_winners(engine::Device& device, const Signatures& all, const Search& search, const Winners& chosen) {
  const SignaturesView signatures(all);
  const WinnersView winners(chosen);
  for_each_pixel(
      device, "stereo::choose_blocks", all.frames, {all.rows, all.columns}, KOKKOS_LAMBDA(Pixel pixel) {
        const auto [first, last] = candidates_at(pixel.x, signatures.columns, search);
        int best = UINT16_MAX;
        int level = no_level;
        for (int candidate = first; candidate <= last; ++candidate) {
          const int sum = box_sum(signatures, search, pixel, candidate);
          if (sum < best) level = candidate * levels_per_pixel;
          best = min_of(best, sum);
        }
        winners.levels(pixel.index) = static_cast<Level>(level);
        winners.costs(pixel.index) = best;
      });
}

void interpolate(engine::Device& device, const Signatures& all, const Search& search, const Winners& chosen) {
  const SignaturesView signatures(all);
  const WinnersView winners(chosen);
  for_each_pixel(
      device, "stereo::interpolate_blocks", all.frames, {all.rows, all.columns}, KOKKOS_LAMBDA(Pixel pixel) {
        const auto [first, last] = candidates_at(pixel.x, signatures.columns, search);
        const int winner = winner_of(winners.levels(pixel.index));
        if (winner <= first || winner >= last) return;
        winners.levels(pixel.index) +=
            subpixel_offset(box_sum(signatures, search, pixel, winner - 1), winners.costs(pixel.index),
                            box_sum(signatures, search, pixel, winner + 1));
      });
}

}  // namespace portable

template <Pattern pattern>
void transform_with(engine::Device& device, const Pairs& pairs, const Signatures& signatures) {
#ifdef KOKKOS_ENABLE_CUDA
  const engine::TwinRegion region(device, "stereo::transform");
  if (device.kernels() == engine::Kernels::tuned) return cuda::transform<pattern>(device, pairs, signatures);
#endif
  portable::transform<pattern>(device, pairs, signatures);
}

void transform(engine::Device& device, const Pairs& pairs, Pattern pattern, const Signatures& signatures) {
  switch (pattern) {
    case Pattern::checker24: return transform_with<Pattern::checker24>(device, pairs, signatures);
    case Pattern::grid16: return transform_with<Pattern::grid16>(device, pairs, signatures);
    case Pattern::dense48: return transform_with<Pattern::dense48>(device, pairs, signatures);
  }
}

void match_blocks(engine::Device& device, const Signatures& signatures, const Search& search, bool subpixel,
                  const Winners& winners) {
  auto choose = portable::choose_winners;
#ifdef KOKKOS_ENABLE_CUDA
  const engine::TwinRegion region(device, "stereo::blocks");
  if (device.kernels() == engine::Kernels::tuned) choose = cuda::choose_winners;
#endif
  choose(device, signatures, search, winners);
  if (subpixel) portable::interpolate(device, signatures, search, winners);
}

}  // namespace tessera::stereo
