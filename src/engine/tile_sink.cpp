#include "engine/tile_sink.hpp"

#include <algorithm>

#include "engine/gpu_arrays.hpp"

namespace tessera::engine {
namespace {

/// One is copied from while kernels fill the other.
constexpr Index device_slots = 2;

}  // namespace

void TileSink::open(const Strip& strip, Index values_per_line, Index budget_bytes, WriteLines write, Timers& timers) {
  const Index tile_values = strip.tile_lines * values_per_line;
  const Index max_slots = std::max<Index>(1, budget_bytes / bytes_of<float>(tile_values));
  // Once there is a second task, its tiles need room beside those of the first.
  const Index host_slots = std::min(max_slots, (writes_.empty() ? 1 : 2) * strip.rounds);
  if (tile_values != tile_values_ || std::ssize(writes_) < host_slots || std::ssize(writes_) > max_slots) {
    wait_for_writes();
    writes_.assign(host_slots, {});
    staged_.reserve(host_slots * tile_values);
  }
  write_ = std::move(write);
  timers_ = &timers;
  values_per_line_ = values_per_line;
  tile_values_ = tile_values;
  waiting_on_device_.reset();
  if (Device::is_gpu()) computed_.reserve(device_slots * tile_values_);
}

float* TileSink::free_host_slot(Index round) {
  const Index slot = round % std::ssize(writes_);
  if (writes_[slot].valid()) writes_[slot].wait();
  return staged_.data() + slot * tile_values_;
}

float* TileSink::begin_tile() {
  if (!Device::is_gpu()) return free_host_slot(round_);
  device_.wait("engine: the tile before is copied out while this one is computed");
  return computed_.data() + round_ % device_slots * tile_values_;
}

void TileSink::hand_over(Index round, LineRange lines) {
  if (write_.target<WriterOnGpu>() != nullptr)
    return write_(lines, computed_.data() + round % device_slots * tile_values_).wait();
  float* const slot = free_host_slot(round);
  if (Device::is_gpu()) {
    const Timers::Busy busy(*timers_, Activity::transfer);
    device_.download_alongside(slot, computed_.data() + round % device_slots * tile_values_,
                               bytes_of<float>(lines.count * values_per_line_));
  }
  writes_[round % std::ssize(writes_)] = write_(lines, slot);
}

void TileSink::end_tile(LineRange lines) {
  if (Device::is_gpu()) {
    if (waiting_on_device_) hand_over(round_ - 1, *waiting_on_device_);
    waiting_on_device_ = lines;
  } else {
    hand_over(round_, lines);
  }
  ++round_;
}

void TileSink::close() {
  device_.wait("engine: the last tile is copied out next");
  if (waiting_on_device_) hand_over(round_ - 1, *waiting_on_device_);
  write_ = nullptr;
}

void TileSink::wait_for_writes() {
  for (const auto& write : writes_) {
    if (write.valid()) write.wait();
  }
}

}  // namespace tessera::engine
