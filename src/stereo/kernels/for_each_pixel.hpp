#pragma once

#include "engine/exec.hpp"
#include "stereo/kernels/batch.hpp"

namespace tessera::stereo {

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
