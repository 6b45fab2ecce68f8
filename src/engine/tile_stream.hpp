#pragma once

#include <functional>
#include <future>
#include <vector>

#include "base/lines.hpp"
#include "base/timers.hpp"
#include "base/workers.hpp"
#include "engine/buffer.hpp"

namespace tessera::engine {

struct StreamPlan {
  Strip strip;
  Index line_bytes = 0;
  Index lines_per_read = 1;   ///< readers share a tile in pieces of this height
  Index tiles_in_flight = 2;  ///< tiles read ahead of the kernels
  Index kept_tiles = 0;       ///< the first so many stay on the device for later passes

  [[nodiscard]] Index tile_bytes() const { return round_up(strip.tile_lines * line_bytes, 256); }
};

/// All lines of an image, where they were read ahead of their task.
struct Preloaded {
  std::byte* pinned = nullptr;
  std::byte* on_gpu = nullptr;  ///< a copy, if there was room
};

/// Brings a strip to the device tile by tile: file -> pinned buffer -> device, with the readers ahead of the copy and
/// the copy ahead of the kernels. On a CPU the readers fill the buffers that the kernels use.
class TileStream {
 public:
  using Visit = std::function<void(LineRange, std::byte*)>;
  /// Sees each piece of a tile, on a reader's thread, before the kernels do.
  using Inspect = std::function<void(LineRange, const std::byte*)>;

  TileStream(Device& device, Workers& readers) : device_(device), readers_(readers) {}

  /// Forgets the kept tiles. `timers` must outlive the passes. If the image is `preloaded`, `read` is never called.
  void open(const StreamPlan& plan, ReadLines read, Timers& timers, Preloaded preloaded = {});
  void inspect_reads(Inspect inspect) { inspect_ = std::move(inspect); }

  /// One pass. Calls `visit` once a round, in order, with the tile in device memory; `visit` queues its kernels.
  void for_each(const Visit& visit);

 private:
  using Reads = std::vector<std::shared_future<void>>;

  [[nodiscard]] bool needs_reading(Index round) const;
  [[nodiscard]] std::byte* host_slot(Index round) const;
  [[nodiscard]] std::byte* on_host(Index round) const;
  [[nodiscard]] std::byte* device_slot(Index round) const;
  Reads start_reading(Index round);
  void transfer(Index round);

  Device& device_;
  Workers& readers_;
  StreamPlan plan_;
  ReadLines read_;
  Preloaded preloaded_;
  Inspect inspect_;
  Timers* timers_ = nullptr;
  bool kept_are_loaded_ = false;
  Buffer<std::byte> staged_{"engine::staged_tiles", Memory::pinned};
  Buffer<std::byte> passing_{"engine::passing_tiles"};
  Buffer<std::byte> kept_{"engine::kept_tiles"};
};

}  // namespace tessera::engine
