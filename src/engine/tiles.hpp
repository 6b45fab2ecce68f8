#pragma once

#include <functional>
#include <string>

#include "base/lines.hpp"
#include "engine/buffer.hpp"
#include "engine/stream.hpp"

namespace tessera::engine {

struct TilePlan {
  Strip strip;
  Index line_bytes = 0;
  Index lines_per_read = 1;   ///< readers share a tile in pieces of this height
  Index tiles_in_flight = 2;  ///< tiles read ahead of the kernels
  Index kept_tiles = 0;       ///< the first so many stay on the device for later passes
  int readers = 0;            ///< 0 for as many as the rank has threads

  [[nodiscard]] Index tile_bytes() const { return round_up(strip.tile_lines * line_bytes, 256); }
};

/// All lines of an image, where they lie in memory already: in either place, or in both.
struct Resident {
  std::byte* on_host = nullptr;
  std::byte* on_gpu = nullptr;
};

/// The source for items of one size, which are a cube's lines or a video's frames. `stream` reads them into pinned
/// buffers, and a batch is a tile, which is copied to the device while the kernels work on the one before. On a CPU the
/// readers fill the buffers that the kernels use.
class Tiles {
 public:
  using Visit = std::function<void(LineRange, std::byte*)>;
  /// Sees a piece of a tile, on a reader's thread.
  using VisitPiece = std::function<void(LineRange, std::byte*)>;

  explicit Tiles(Context& context) : context_(context) {}

  /// Forgets the kept tiles. The caller has drawn the plan's memory from the budget. If the image is `resident`, `read`
  /// is never called.
  void open(const TilePlan& plan, ReadLines read, Resident resident = {});
  /// Until the next `open`, `inspect` sees each piece that is read, before the kernels do.
  void inspect_reads(VisitPiece inspect) { inspect_ = std::move(inspect); }
  /// Until the next `open`, a piece that cannot be read is recorded under its first line, and `blank` fills it.
  void skip_bad_pieces(SkippedItems& skipped, VisitPiece blank);

  /// Collective. One pass: calls `visit` once a round on every rank, in order, with the tile in device memory. `visit`
  /// queues its kernels.
  void for_each(const std::string& label, const Visit& visit);

 private:
  [[nodiscard]] Index round_of(Index line) const { return (line - plan_.strip.lines.first) / plan_.strip.tile_lines; }
  [[nodiscard]] bool needs_reading(Index round) const;
  [[nodiscard]] std::byte* on_host(Index round) const;
  [[nodiscard]] std::byte* on_device(Index round) const;
  void with_piece(Index line, const VisitPiece& visit) const;
  void transfer(Index round);

  Context& context_;
  TilePlan plan_;
  ReadLines read_;
  Resident resident_;
  VisitPiece inspect_;
  VisitPiece blank_;
  SkippedItems* skipped_ = nullptr;
  bool kept_are_loaded_ = false;
  Buffer<std::byte> staged_{"engine::staged_tiles", Memory::pinned};
  Buffer<std::byte> passing_{"engine::passing_tiles"};
  Buffer<std::byte> kept_{"engine::kept_tiles"};
};

}  // namespace tessera::engine
