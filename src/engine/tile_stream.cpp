#include "engine/tile_stream.hpp"

#include <deque>

namespace tessera::engine {
namespace {

/// One is copied into while kernels read the other.
constexpr Index passing_slots = 2;

}  // namespace

void TileStream::open(const StreamPlan& plan, ReadLines read, Timers& timers, Preloaded preloaded) {
  plan_ = plan;
  read_ = std::move(read);
  preloaded_ = preloaded;
  inspect_ = nullptr;
  timers_ = &timers;
  kept_are_loaded_ = false;
  if (preloaded.on_gpu != nullptr) plan_.kept_tiles = plan.strip.rounds;
  const bool keeps_all = plan_.kept_tiles >= plan.strip.rounds;
  kept_.reserve(preloaded.on_gpu != nullptr ? 0 : plan.kept_tiles * plan.tile_bytes());
  staged_.reserve(keeps_all && !Device::is_gpu() ? 0 : plan.tiles_in_flight * plan.tile_bytes());
  passing_.reserve(keeps_all || !Device::is_gpu() ? 0 : passing_slots * plan.tile_bytes());
}

bool TileStream::needs_reading(Index round) const {
  return plan_.strip.tile(round).count > 0 && !(kept_are_loaded_ && round < plan_.kept_tiles);
}

std::byte* TileStream::host_slot(Index round) const {
  if (!Device::is_gpu() && round < plan_.kept_tiles) return kept_.data() + round * plan_.tile_bytes();
  return staged_.data() + round % plan_.tiles_in_flight * plan_.tile_bytes();
}

std::byte* TileStream::on_host(Index round) const {
  if (preloaded_.pinned == nullptr) return host_slot(round);
  return preloaded_.pinned + plan_.strip.tile(round).first * plan_.line_bytes;
}

std::byte* TileStream::device_slot(Index round) const {
  if (preloaded_.on_gpu != nullptr) return preloaded_.on_gpu + plan_.strip.tile(round).first * plan_.line_bytes;
  if (round < plan_.kept_tiles) return kept_.data() + round * plan_.tile_bytes();
  return passing_.data() + round % passing_slots * plan_.tile_bytes();
}

TileStream::Reads TileStream::start_reading(Index round) {
  Reads reads;
  if (!needs_reading(round) || (preloaded_.pinned != nullptr && !inspect_)) return reads;
  const auto tile = plan_.strip.tile(round);
  for (Index line = 0; line < tile.count; line += plan_.lines_per_read) {
    const LineRange piece{tile.first + line, std::min(plan_.lines_per_read, tile.count - line)};
    reads.push_back(readers_.post([this, piece, round, offset = line * plan_.line_bytes] {
      const Timers::Busy busy(*timers_, Activity::read);
      if (preloaded_.pinned == nullptr) read_(piece, host_slot(round) + offset);
      if (inspect_) inspect_(piece, on_host(round) + offset);
    }));
  }
  return reads;
}

void TileStream::transfer(Index round) {
  {
    const Timers::Busy busy(*timers_, Activity::transfer);
    device_.upload_alongside(device_slot(round), on_host(round), plan_.strip.tile(round).count * plan_.line_bytes);
  }
  if (round >= plan_.kept_tiles) device_.wait("engine: the next tile is copied over the one before this");
}

void TileStream::for_each(const Visit& visit) {
  if (Device::is_gpu()) device_.wait("engine: a pass copies over the tiles of the pass before");
  std::deque<Reads> in_flight;
  try {
    for (Index round = 0; round < plan_.tiles_in_flight; ++round) in_flight.push_back(start_reading(round));
    for (Index round = 0; round < plan_.strip.rounds; ++round) {
      for (const auto& read : in_flight.front()) read.get();
      in_flight.pop_front();
      if (Device::is_gpu() && preloaded_.on_gpu == nullptr && needs_reading(round)) transfer(round);
      visit(plan_.strip.tile(round), Device::is_gpu() ? device_slot(round) : on_host(round));
      in_flight.push_back(start_reading(round + plan_.tiles_in_flight));
    }
  } catch (...) {
    // The readers use what the caller is about to destroy.
    for (const auto& reads : in_flight) {
      for (const auto& read : reads) read.wait();
    }
    throw;
  }
  kept_are_loaded_ = true;
}

}  // namespace tessera::engine
