#pragma once

#include <cstddef>

#include "base/cube.hpp"
#include "engine/device.hpp"
#include "hsi/kernels/chunk.hpp"

namespace tessera::hsi {

/// All pointers are to device memory.
struct Widening {
  CubeLayout layout;
  const std::byte* tile;
  Index first_pixel;     ///< counted from the start of the tile
  const Index* bands;    ///< positions in the file: the chunk's bands, then those that only decide if a pixel is used
  Index checked_bands;   ///< the length of `bands`
  const double* centre;  ///< subtracted from each of the chunk's bands
  double no_data;
  Chunk chunk;
};

/// Fills a chunk from a tile's stored samples. Queued.
void widen(engine::Device& device, const Widening& widening);

namespace simd {
void widen(const Widening& widening, int threads);
}

}  // namespace tessera::hsi
