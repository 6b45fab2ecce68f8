#pragma once

#include <cstddef>

#include "base/cube.hpp"

namespace tessera::hsi {

/// Consecutive pixels of a tile, as the file stores them. All pointers are to device memory.
struct StoredPixels {
  CubeLayout layout;
  const std::byte* tile;
  Index first;  ///< counted from the start of the tile
  Index count;
  const Index* bands;  ///< positions in the file: the selected bands, then those that only decide if a pixel is used
  Index selected_bands;
  Index checked_bands;  ///< the length of `bands`
  double no_data;
  bool drops_flat = false;    ///< see `is_flat`
  bool keeps_bright = false;  ///< a pixel of one positive value does not count as flat

  /// At most `max_count` of them, from that one on.
  [[nodiscard]] StoredPixels part(Index begin, Index max_count) const {
    auto some = *this;
    some.first += begin;
    some.count = std::min(max_count, count - begin);
    return some;
  }

  /// With the pixel after the last, if that is in the same line.
  [[nodiscard]] StoredPixels with_next() const {
    auto more = *this;
    if ((first + count) % layout.samples != 0) ++more.count;
    return more;
  }

  /// Whether a pixel holds one value in all checked bands, as fill does and no measurement. `origin` is its sample of
  /// the file's first band.
  template <class Sample>
  [[nodiscard]] TESSERA_PORTABLE bool is_flat(const Sample* origin) const {
    const Index band_step = layout.bands_last ? 1 : layout.samples;
    const Sample value = origin[bands[0] * band_step];
    for (Index band = 1; band < checked_bands; ++band) {
      if (origin[bands[band] * band_step] != value) return false;
    }
    // In a few bands a grey pixel may well be flat.
    constexpr Index min_telling_bands = 8;
    return (checked_bands >= min_telling_bands && !keeps_bright) || !(value > 0);
  }

  /// Calls `visit(origin, pixel, run)` for runs of at most `max_run` of the pixels [begin, end), each within one line.
  /// `origin` is the run's first sample of the file's first band.
  template <class Sample, class Visit>
  TESSERA_PORTABLE void for_each_run(Index begin, Index end, int max_run, const Visit& visit) const {
    while (begin < end) {
      const Index line = (first + begin) / layout.samples;
      const Index sample = first + begin - line * layout.samples;
      const Index left = end - begin < layout.samples - sample ? end - begin : layout.samples - sample;
      const int run = max_run == 1 || left > max_run ? max_run : static_cast<int>(left);
      visit(reinterpret_cast<const Sample*>(tile) + layout.offset(line, sample, 0), begin, run);
      begin += run;
    }
  }
};

}  // namespace tessera::hsi
