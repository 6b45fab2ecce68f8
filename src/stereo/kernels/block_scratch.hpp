#pragma once

#include "stereo/kernels/signature_row.hpp"

namespace tessera::stereo::simd {

inline bool column_sums_fit_bytes(const Search& search) {
  return search.window * std::min(search.clip, bits_of(search.pattern)) <= UINT8_MAX;
}

/// What one thread needs for the default box: the signatures of a block of rows.
struct SevenScratch {
  static constexpr int side = 7;
  static constexpr int max_rows = 64;

  static bool serves(const Search& search, bool subpixel) {
    return search.window == side && column_sums_fit_bytes(search) && !subpixel;
  }

  SevenScratch(std::byte* block, ImageSize size, const Search& search)
      : arena(block),
        left(arena, size.columns, search.pattern, std::min<Index>(size.rows, max_rows) + side - 1),
        right(arena, size.columns + search.count, search.pattern, std::min<Index>(size.rows, max_rows) + side - 1) {}

  Arena arena;
  SignatureRow left;
  SignatureRow right;
};

/// And for any other: the costs of one window's rows, in a tile of columns.
struct AnyBoxScratch {
  AnyBoxScratch(std::byte* block, ImageSize size, const Search& search)
      : arena(block),
        tile_columns(columns_that_fit(size, search)),
        sums_stride(tile_columns + (tile_columns / widest_vector % 2 + 1) * widest_vector),
        left(arena, tile_columns, search.pattern),
        right(arena, tile_columns + search.count, search.pattern),
        distances(arena.take<std::uint8_t>(Index{search.window} * search.count * tile_columns)),
        sums(arena.take<std::uint16_t>((search.count + 2) * sums_stride)) {}

  static int columns_that_fit(ImageSize size, const Search& search) {
    constexpr Index cached_bytes = Index{640} << 10;
    const Index fitting = std::max<Index>(256, cached_bytes / (Index{search.window} * search.count));
    return static_cast<int>(round_up(std::min(size.columns, fitting), widest_vector));
  }

  Arena arena;
  int tile_columns;
  Index sums_stride;  ///< an odd number of cache lines, with room for the box to overhang
  SignatureRow left;
  SignatureRow right;
  std::uint8_t* distances;  ///< of the window's rows, as a ring
  void* sums;               ///< down the window, as (disparity, x)
};

/// Rows of one frame.
struct Band {
  const Pairs& pairs;
  const Search& search;
  bool subpixel;
  const Winners& winners;
  Index frame;
  int first;
  int end;
};

}  // namespace tessera::stereo::simd
