#pragma once

#include "engine/device.hpp"
#include "stereo/kernels/batch.hpp"

namespace tessera::stereo {

/// The census transforms of a batch, as (frame, side, word, y, x). A word holds 24 bits, under the pixel's grey level.
struct Signatures {
  static constexpr int word_bits = 24;
  static constexpr std::uint32_t bit_mask = (1U << word_bits) - 1;

  std::uint32_t* words;
  int words_per_pixel;
  int rows;
  int columns;
  Index frames;

  static int words_for(Pattern pattern) { return static_cast<int>(divide_up(bits_of(pattern), word_bits)); }
  [[nodiscard]] TESSERA_PORTABLE int pixels() const { return rows * columns; }
  [[nodiscard]] TESSERA_PORTABLE std::uint32_t* row(Index frame, int side, int y) const {
    return words + (2 * frame + side) * words_per_pixel * pixels() + y * columns;
  }
};

struct Candidates {
  int first;
  int last;
};

/// The disparities, counted from the first, that keep column `x` inside the right image. There may be none.
TESSERA_PORTABLE Candidates candidates_at(int x, int columns, const Search& search) {
  return {max_of(0, x - search.first - columns + 1), min_of(search.count - 1, x - search.first)};
}

/// Queued, as is the next.
void transform(engine::Device& device, const Pairs& pairs, Pattern pattern, const Signatures& signatures);

/// For each pixel, the least box sum of Hamming distances among the disparities that stay inside the right image.
void match_blocks(engine::Device& device, const Signatures& signatures, const Search& search, bool subpixel,
                  const Winners& winners);

namespace simd {

Index block_scratch_bytes(ImageSize size, const Search& search, bool subpixel);
/// `transform` and `match_blocks` in one. Each thread has its own `block_scratch_bytes` of `scratch`.
void match_blocks(const Pairs& pairs, const Search& search, bool subpixel, const Winners& winners,
                  std::span<std::byte> scratch, int threads);

}  // namespace simd
}  // namespace tessera::stereo
