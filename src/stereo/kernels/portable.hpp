#pragma once

#include "engine/exec.hpp"
#include "stereo/kernels/census.hpp"

// What the Kokkos kernels share.
namespace tessera::stereo {

using engine::View;
using engine::view_of;

/// `Pairs`, as the portable kernels index them.
class PairsView {
 public:
  explicit PairsView(const Pairs& pairs)
      : bytes_(pairs.grey, pairs.frames, Pairs::bytes_per_pair(pairs.size)), size_(pairs.size) {}

  /// `pixel` counts from the start of the image.
  KOKKOS_FORCEINLINE_FUNCTION std::uint8_t& operator()(Index frame, int side, Index pixel) const {
    return bytes_(frame, side * size_.pixels() + pixel);
  }
  KOKKOS_FORCEINLINE_FUNCTION std::uint8_t& operator()(Index frame, int side, int y, int x) const {
    return (*this)(frame, side, y * size_.columns + x);
  }
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION std::uint8_t& is_readable(Index frame) const {
    return (*this)(frame, 2, 0);
  }

 private:
  View<std::uint8_t**> bytes_;
  ImageSize size_;
};

KOKKOS_FORCEINLINE_FUNCTION int differing_bits(std::uint32_t a, std::uint32_t b) {
  return Kokkos::Experimental::popcount_builtin((a ^ b) & Signatures::bit_mask);
}

/// `Signatures`, as the portable kernels index them.
struct SignaturesView {
  explicit SignaturesView(const Signatures& all)
      : words(all.words, 2 * all.frames * all.words_per_pixel, all.pixels()),
        words_per_pixel(all.words_per_pixel),
        rows(all.rows),
        columns(all.columns) {}

  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t& operator()(int frame, int side, int word, int y, int x) const {
    return words((2 * frame + side) * words_per_pixel + word, y * columns + x);
  }
  /// The clipped distance between a left and a right pixel of a row.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION int hamming(int frame, int y, int left_x, int right_x, int clip) const {
    const auto& at = *this;
    const int more = words_per_pixel > 1 ? differing_bits(at(frame, 0, 1, y, left_x), at(frame, 1, 1, y, right_x)) : 0;
    return min_of(differing_bits(at(frame, 0, 0, y, left_x), at(frame, 1, 0, y, right_x)) + more, clip);
  }

  View<std::uint32_t**> words;
  int words_per_pixel;
  int rows;
  int columns;
};

struct WinnersView {
  explicit WinnersView(const Winners& winners)
      : levels(winners.levels, winners.pixels), costs(winners.costs, winners.pixels) {}

  View<Level*> levels;
  View<std::uint16_t*> costs;
};

struct Pixel {
  int frame;
  int y;
  int x;
  int index;  ///< in (frame, y, x) order; a batch has fewer than 2^31 pixels
};

/// Queues `work(Pixel)`. On a CPU each row belongs to one thread, which runs through it in order.
template <class Work>
void for_each_pixel(engine::Device& device, const char* label, Index frames, ImageSize size, const Work& work) {
  const auto rows = static_cast<unsigned>(size.rows);
  const auto columns = static_cast<unsigned>(size.columns);
  const engine::Range items(engine::exec_of(device), 0, frames * (engine::on_host ? size.rows : size.pixels()));
  Kokkos::parallel_for(
      label, items, KOKKOS_LAMBDA(Index item) {
        const unsigned row = static_cast<unsigned>(item) / (engine::on_host ? 1 : columns);
        const auto frame = static_cast<int>(row / rows);
        const auto y = static_cast<int>(row % rows);
        const auto first = static_cast<int>(row * columns);
        // A copy cannot be aliased by what it stores, so the loop can be vectorised.
        const Work own = work;
        const int begin = engine::on_host ? 0 : static_cast<int>(item) - first;
        const int end = engine::on_host ? static_cast<int>(columns) : begin + 1;
        for (int x = begin; x < end; ++x) own(Pixel{frame, y, x, first + x});
      });
}

}  // namespace tessera::stereo
