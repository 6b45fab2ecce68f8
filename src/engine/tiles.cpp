#include "engine/tiles.hpp"

#include <variant>

namespace tessera::engine {
namespace {

/// One is copied into while kernels read the other.
constexpr Index passing_tiles = 2;
/// Fills up a short or an empty tile, so that every rank has equally many batches.
constexpr Index no_piece = -1;

}  // namespace

void Tiles::open(const TilePlan& plan, ReadLines read, Resident resident) {
  context_.device();
  plan_ = plan;
  read_ = std::move(read);
  resident_ = resident;
  inspect_ = nullptr;
  skipped_ = nullptr;
  kept_are_loaded_ = false;
  if (resident.on_gpu != nullptr) plan_.kept_tiles = plan.strip.rounds;
  const bool keeps_all = plan_.kept_tiles >= plan.strip.rounds;
  const bool is_in_place = (Device::is_gpu() ? resident.on_gpu : resident.on_host) != nullptr;
  kept_.reserve(is_in_place ? 0 : plan.kept_tiles * plan.tile_bytes());
  staged_.reserve(!Device::is_gpu() && (keeps_all || is_in_place) ? 0 : plan.tiles_in_flight * plan.tile_bytes());
  passing_.reserve(keeps_all || !Device::is_gpu() ? 0 : passing_tiles * plan.tile_bytes());
}

void Tiles::skip_bad_pieces(SkippedItems& skipped, VisitPiece blank) {
  skipped_ = &skipped;
  blank_ = std::move(blank);
}

bool Tiles::needs_reading(Index round) const {
  return plan_.strip.tile(round).count > 0 && !(kept_are_loaded_ && round < plan_.kept_tiles);
}

std::byte* Tiles::on_host(Index round) const {
  if (resident_.on_host != nullptr) return resident_.on_host + plan_.strip.tile(round).first * plan_.line_bytes;
  if (!Device::is_gpu() && round < plan_.kept_tiles) return kept_.data() + round * plan_.tile_bytes();
  return staged_.data() + round % plan_.tiles_in_flight * plan_.tile_bytes();
}

std::byte* Tiles::on_device(Index round) const {
  if (!Device::is_gpu()) return on_host(round);
  if (resident_.on_gpu != nullptr) return resident_.on_gpu + plan_.strip.tile(round).first * plan_.line_bytes;
  if (round < plan_.kept_tiles) return kept_.data() + round * plan_.tile_bytes();
  return passing_.data() + round % passing_tiles * plan_.tile_bytes();
}

void Tiles::with_piece(Index line, const VisitPiece& visit) const {
  const auto tile = plan_.strip.tile(round_of(line));
  visit({line, std::min(plan_.lines_per_read, tile.first + tile.count - line)},
        on_host(round_of(line)) + (line - tile.first) * plan_.line_bytes);
}

void Tiles::transfer(Index round) {
  auto& device = context_.device();
  {
    const Timers::Busy busy(context_.timers(), Activity::transfer);
    device.upload_alongside(on_device(round), on_host(round), plan_.strip.tile(round).count * plan_.line_bytes);
  }
  if (round >= plan_.kept_tiles) device.wait("engine: the next tile is copied over the one before this");
}

void Tiles::for_each(const std::string& label, const Visit& visit) {
  if (Device::is_gpu()) context_.device().wait("engine: a pass copies over the tiles of the pass before");
  const Index pieces = divide_up(plan_.strip.tile_lines, plan_.lines_per_read);
  const auto first_line = [&](Index turn) {
    const auto tile = plan_.strip.tile(turn / pieces);
    const Index offset = turn % pieces * plan_.lines_per_read;
    return offset < tile.count ? tile.first + offset : no_piece;
  };
  const bool is_resident = resident_.on_host != nullptr || resident_.on_gpu != nullptr;
  const auto is_ready = [&](Index line) {
    return line == no_piece || !needs_reading(round_of(line)) || (is_resident && !inspect_);
  };
  const auto read = [&](Index line) {
    if (is_ready(line)) return std::monostate();
    if (resident_.on_host == nullptr) with_piece(line, read_);
    if (inspect_) with_piece(line, inspect_);
    return std::monostate();
  };
  const auto blank = [&](Index line) {
    with_piece(line, blank_);
    return std::monostate();
  };
  const Source<std::monostate> source{.reading = {.label = label,
                                                  .own = {plan_.strip.rounds * pieces, first_line},
                                                  .skipped = skipped_,
                                                  .readers = plan_.readers,
                                                  .slots = plan_.tiles_in_flight * pieces,
                                                  .is_ready = is_ready},
                                      .read = read,
                                      .blank = blank};
  Index round = 0;
  stream(context_, source, {.count = pieces}, [&](Batch<std::monostate>& /*pieces*/) {
    if (Device::is_gpu() && resident_.on_gpu == nullptr && needs_reading(round)) transfer(round);
    visit(plan_.strip.tile(round), on_device(round));
    ++round;
  });
  kept_are_loaded_ = true;
}

}  // namespace tessera::engine
