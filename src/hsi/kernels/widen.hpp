#pragma once

#include "engine/device.hpp"
#include "hsi/kernels/chunk.hpp"
#include "hsi/kernels/stored_pixels.hpp"

namespace tessera::hsi {

/// A chunk's value is `stored * gain + shift`.
struct BandMap {
  double gain;
  double shift;
};

/// All pointers are to device memory.
struct Widening {
  StoredPixels stored;
  const BandMap* maps;  ///< one for each of the chunk's bands
  Chunk chunk;
};

/// Fills a chunk from a tile's stored samples. Queued.
void widen(engine::Device& device, const Widening& widening);

namespace simd {
void widen(const Widening& widening, int threads);
}

}  // namespace tessera::hsi
