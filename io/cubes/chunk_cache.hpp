#pragma once

#include "io/cubes/cube_file.hpp"

namespace tessera::io {

/// Makes a cube that has chunks decode each of them once, on the threads that `request.chunk_cache` gives, and keep its
/// lines: in that memory while there is room, and then in a scratch file. If all of them fit, `Cube::preloaded` points
/// at them, though only those are there that have been read, or given to `file.decode_ahead`.
void cache_chunks(CubeFile& file, const CubeRequest& request);

}  // namespace tessera::io
