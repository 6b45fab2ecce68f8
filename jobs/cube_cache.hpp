#pragma once

#include <optional>

#include "engine/buffer.hpp"
#include "engine/context.hpp"
#include "io/chunks.hpp"
#include "io/cubes/cube_file.hpp"

namespace tessera {

/// The memory and threads with which a task decodes its cube's chunks. Take it from `Context::kept`.
class CubeCache {
 public:
  explicit CubeCache(engine::Context& context) : context_(context) {}

  /// Collective. Draws on the task's budget. Gives nothing where a cube is better read from its file in each pass.
  std::optional<io::CacheResources> provide(const io::CacheNeeds& needs, const io::CubeRequest& request);
  /// For a task whose cube has no chunks.
  void release();
  [[nodiscard]] bool is_pinned() const { return pinned_.size() > 0; }

  /// Decodes the chunks of these lines on all threads.
  void fill(const io::CubeFile& file, LineRange lines, Progress& progress);

 private:
  engine::Context& context_;
  engine::Buffer<std::byte> pinned_{"jobs::decoded_cube", engine::Memory::pinned};
  io::ByteBuffer pageable_;
  engine::Lease lines_lease_;
  engine::Lease buffers_lease_;
};

}  // namespace tessera
