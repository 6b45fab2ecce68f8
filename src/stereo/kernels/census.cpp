#include "stereo/kernels/census.hpp"

#include "stereo/kernels/for_each_pixel.hpp"
#include "stereo/kernels/hamming.hpp"

#ifdef KOKKOS_ENABLE_CUDA
#include "stereo/kernels/census_cuda.inl"
#include "stereo/kernels/transform_cuda.inl"
#endif

namespace tessera::stereo {
namespace portable {

template <Pattern pattern>
void transform(engine::Device& device, const Pairs& pairs, const Signatures& signatures) {
  for_each_pixel(
      device, "stereo::transform", 2 * pairs.frames, pairs.size, KOKKOS_LAMBDA(Pixel pixel) {
        const std::uint8_t* image = pairs.image(pixel.frame / 2, pixel.frame % 2);
        const std::uint32_t centre = image[pixel.y * signatures.columns + pixel.x];
        std::uint32_t* word = signatures.row(pixel.frame / 2, pixel.frame % 2, pixel.y) + pixel.x;
        std::uint32_t bits = 0;
        int count = 0;
        for (int dy = -census_radius; dy <= census_radius; ++dy) {
          const std::uint8_t* row = image + clamped(pixel.y + dy, signatures.rows) * signatures.columns;
          for (int dx = -census_radius; dx <= census_radius; ++dx) {
            if (!compares(pattern, dy, dx)) continue;
            bits = 2 * bits + (row[clamped(pixel.x + dx, signatures.columns)] < centre ? 1 : 0);
            if (++count % Signatures::word_bits != 0 && count != bits_of(pattern)) continue;
            word[(count - 1) / Signatures::word_bits * signatures.pixels()] = centre << Signatures::word_bits | bits;
            bits = 0;
          }
        }
      });
}

KOKKOS_INLINE_FUNCTION int box_sum(const Signatures& signatures, const Search& search, Pixel pixel, int candidate) {
  int sum = 0;
  for (int dy = -search.radius(); dy <= search.radius(); ++dy) {
    const int y = clamped(pixel.y + dy, signatures.rows);
    const std::uint32_t* left = signatures.row(pixel.frame, 0, y);
    const std::uint32_t* right = signatures.row(pixel.frame, 1, y);
    for (int dx = -search.radius(); dx <= search.radius(); ++dx) {
      const int x = clamped(pixel.x + dx, signatures.columns);
      sum +=
          hamming(signatures, left + x, right + clamped(x - search.least - candidate, signatures.columns), search.clip);
    }
  }
  return sum;
}

void choose_winners(engine::Device& device, const Signatures& signatures, const Search& search,
                    const Winners& winners) {
  for_each_pixel(
      device, "stereo::choose_blocks", signatures.frames, {signatures.rows, signatures.columns},
      KOKKOS_LAMBDA(Pixel pixel) {
        const auto [first, last] = candidates_at(pixel.x, signatures.columns, search);
        int best = UINT16_MAX;
        int level = no_level;
        for (int candidate = first; candidate <= last; ++candidate) {
          const int sum = box_sum(signatures, search, pixel, candidate);
          if (sum < best) level = candidate * levels_per_pixel;
          best = min_of(best, sum);
        }
        winners.levels[pixel.index] = static_cast<Level>(level);
        winners.costs[pixel.index] = best;
      });
}

void interpolate(engine::Device& device, const Signatures& signatures, const Search& search, const Winners& winners) {
  for_each_pixel(
      device, "stereo::interpolate_blocks", signatures.frames, {signatures.rows, signatures.columns},
      KOKKOS_LAMBDA(Pixel pixel) {
        const auto [first, last] = candidates_at(pixel.x, signatures.columns, search);
        const int winner = winner_of(winners.levels[pixel.index]);
        if (winner <= first || winner >= last) return;
        winners.levels[pixel.index] +=
            subpixel_offset(box_sum(signatures, search, pixel, winner - 1), winners.costs[pixel.index],
                            box_sum(signatures, search, pixel, winner + 1));
      });
}

}  // namespace portable

template <Pattern pattern>
void transform_with(engine::Device& device, const Pairs& pairs, const Signatures& signatures) {
#ifdef KOKKOS_ENABLE_CUDA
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
  if (device.kernels() == engine::Kernels::tuned) choose = cuda::choose_winners;
#endif
  choose(device, signatures, search, winners);
  if (subpixel) portable::interpolate(device, signatures, search, winners);
}

}  // namespace tessera::stereo
