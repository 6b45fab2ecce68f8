#pragma once

#include <cstdlib>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/portable.hpp"

struct libdeflate_decompressor;

// Chunks, as HDF5 calls what TIFF calls tiles and strips, and the filters that both formats apply to them.
namespace tessera::io {

/// Uninitialised host memory, in huge pages if it is large.
class ByteBuffer {
 public:
  /// The contents are then undefined. It only grows.
  std::span<std::byte> reserve(Index bytes);

 private:
  std::unique_ptr<std::byte, void (*)(void*)> data_{nullptr, std::free};
  Index capacity_bytes_ = 0;
};

/// What one thread keeps from one chunk of an array to the next.
struct ChunkBuffers {
  ByteBuffer stored;
  ByteBuffer plain;
  ByteBuffer piece;
  std::shared_ptr<libdeflate_decompressor> inflater;
  std::shared_ptr<void> decoder;  ///< a library's, for any other compression
};

/// Gets `count` samples in the host's byte order. `first` counts from the start of the chunk, in its stored order.
using TakeSamples = std::function<void(Index first, Index count, const std::byte* samples)>;

/// An array that is stored in boxes of one shape. Those at its far edges reach beyond it.
struct ArrayChunks {
  std::vector<Index> shape;
  bool is_compressed = true;
  Index buffer_bytes = 0;  ///< what `ChunkBuffers` grow to
  /// Gives `take` the chunk that starts at `origin`, in pieces. Threads may call it at once, each with its own buffers.
  std::function<void(const std::vector<Index>& origin, ChunkBuffers&, const TakeSamples& take)> decode;
};

/// Filters are undone so many bytes at a time, which then are still in the core's cache as they are copied on.
constexpr Index chunk_piece_bytes = Index{1} << 17;

/// Inflates a zlib stream of at most `max_bytes` into `buffers.plain`. Gives nothing if it is damaged.
std::span<std::byte> inflate_chunk(std::span<const std::byte> stream, Index max_bytes, ChunkBuffers& buffers);

/// Joins `count` samples whose bytes lie `plane_step` apart, as HDF5's shuffle and TIFF's floating-point predictor
/// leave them.
void unshuffle(const std::byte* planes, Index plane_step, Index count, Index sample_bytes, std::byte* samples);

/// Undoes TIFF's horizontal predictor: to each word of the line, adds the one `stride` words before it.
void undo_differences(std::span<std::byte> line, Index word_bytes, Index stride);

}  // namespace tessera::io
