#pragma once

#include <memory>

#include "base/cube.hpp"
#include "base/file.hpp"

namespace tessera::io {

enum class Interleave { bsq, bil, bip };

/// Samples that lie in a file one after another.
struct RawStorage {
  std::shared_ptr<const File> file;
  Index offset_bytes = 0;
  Interleave interleave = Interleave::bil;
  bool swapped = false;  ///< the byte order is not the host's
};

void swap_byte_order(std::span<std::byte> bytes, Index sample_bytes);

/// Makes `cube`, whose sizes and type are set, read from `storage`. Band-sequential lines arrive interleaved by line.
void attach_raw_storage(Cube& cube, const RawStorage& storage);

}  // namespace tessera::io
