#pragma once

#include <future>
#include <optional>
#include <vector>

#include "base/lines.hpp"
#include "base/timers.hpp"
#include "engine/buffer.hpp"

namespace tessera::engine {

/// Takes tiles of results from the device to a writer: device -> pinned buffer -> file. A tile is copied while the
/// next is computed, and written while later ones are, or even during the next task.
class TileSink {
 public:
  explicit TileSink(Device& device) : device_(device) {}
  TileSink(const TileSink&) = delete;
  TileSink& operator=(const TileSink&) = delete;
  ~TileSink() { wait_for_writes(); }

  /// Holds as many tiles as `budget_bytes` allows, but at least one.
  void open(const Strip& strip, Index values_per_line, Index budget_bytes, WriteLines write, Timers& timers);

  /// Device memory for the next tile, as (plane, line, sample).
  float* begin_tile();
  /// Collective, once a round, after the kernels that fill the tile are queued.
  void end_tile(LineRange lines);
  /// Collective. Hands over the last tile, without waiting for the writer.
  void close();

 private:
  float* free_host_slot(Index round);
  void hand_over(Index round, LineRange lines);
  void wait_for_writes();

  Device& device_;
  WriteLines write_;
  Timers* timers_ = nullptr;
  Index values_per_line_ = 0;
  Index tile_values_ = 0;
  Index round_ = 0;  ///< counts on from task to task
  std::optional<LineRange> waiting_on_device_;
  std::vector<std::shared_future<void>> writes_;  ///< one for each host slot
  Buffer<float> computed_{"engine::computed_tiles"};
  Buffer<float> staged_{"engine::staged_results", Memory::pinned};
};

}  // namespace tessera::engine
