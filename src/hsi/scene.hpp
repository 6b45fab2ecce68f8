#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/tile_sink.hpp"
#include "hsi/kernels/solve.hpp"
#include "hsi/kernels/widen.hpp"
#include "hsi/memory_plan.hpp"
#include "hsi/unmixer.hpp"
#include "linalg/blas.hpp"

namespace tessera::hsi {

/// A rank's strip of the open cube, and the machinery that every stage uses to pass over its pixels.
class Scene {
 public:
  /// Gets a chunk and the position of its first pixel in the tile.
  using VisitChunk = std::function<void(const Chunk&, Index)>;
  /// Runs a `VisitChunk` on each chunk of the current tile.
  using EachChunk = std::function<void(const VisitChunk&)>;

  Scene(Team& team, engine::Kernels kernels);

  void open(const Cube& cube, const Context& context);

  /// While set, `observe(lines, samples)` sees each piece that is read, on the reader's thread.
  void observe_reads(engine::TileStream::Inspect observe) { stream_.inspect_reads(std::move(observe)); }
  /// Forgets the tiles that are in memory, and reads through `read` from now on.
  void reread(ReadLines read);
  /// A pixel is left out if it lacks a value in any band that is selected or is one of these, or if `drops_flat` is set
  /// and it is flat across them all.
  void require_bands(std::vector<Index> bands, bool drops_flat);
  /// The rows of the chunks in the passes that follow: positions in the file, and what to subtract, in a chunk's units.
  void select(const std::vector<Index>& bands, const std::vector<double>& centre);
  /// As `select`, but the chunks hold the stored samples less `centre`, with no gain or offset.
  void select_stored(const std::vector<Index>& bands, const std::vector<double>& centre);

  /// Collective. `visit` is called once a round, even for an empty tile.
  void for_each_tile(const std::string& label, const std::function<void(LineRange, const EachChunk&)>& visit);
  /// Collective.
  void for_each_chunk(const std::string& label, const VisitChunk& visit);
  /// Collective. Visits runs of at most `max_pixels`, without widening them.
  void for_each_stored(const std::string& label, Index max_pixels,
                       const std::function<void(const StoredPixels&)>& visit);
  /// Collective. `fill` computes `planes` values for each pixel of a chunk; they go to `write` a tile at a time.
  void write_maps(const std::string& label, Index planes, const WriteLines& write,
                  const std::function<void(const Chunk&, const Maps&)>& fill);

  /// Waits for the device, and adds its time to the task's.
  void count_compute_time();

  [[nodiscard]] const Cube& cube() const { return cube_; }
  [[nodiscard]] const MemoryPlan& plan() const { return plan_; }
  [[nodiscard]] const Context& context() const { return *context_; }
  [[nodiscard]] Timers& timers() const { return context_->timers; }
  [[nodiscard]] Index chunk_stride() const;

  Team& team;
  engine::Device device;
  linalg::Blas blas;
  engine::Reducer reducer;
  Workers readers;

 private:
  void select_mapped(const std::vector<Index>& bands, const std::vector<BandMap>& maps);
  void stream_tiles(const std::string& label, const std::function<void(LineRange, const std::byte*)>& visit);
  void split_tile(LineRange lines, const std::byte* tile, Index max_pixels,
                  const std::function<void(const StoredPixels&)>& visit);

  Cube cube_;
  std::optional<Context> context_;
  MemoryPlan plan_{};

  std::vector<Index> required_bands_;
  bool drops_flat_ = false;
  engine::TileStream stream_;
  engine::TileSink sink_;
  engine::Buffer<Index> bands_{"hsi::bands"};
  engine::Buffer<BandMap> band_maps_{"hsi::band_maps"};
  engine::Buffer<double> chunk_{"hsi::chunk"};
};

inline linalg::WideMatrix bands_of(const Chunk& chunk) {
  return {chunk.values, chunk.bands, chunk.pixels, chunk.stride};
}

}  // namespace tessera::hsi
