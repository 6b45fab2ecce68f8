#include <algorithm>

#include "base/error.hpp"
#include "emulate/ipu/machine.hpp"

namespace tessera::ipu {
namespace {

/// Calls `visit(y, x, values)` for each stretch of a line that a transfer moves, with its place in the core's memory.
template <class Visit>
void for_each_stretch(const Transfer& transfer, std::span<std::uint16_t> local, const Visit& visit) {
  const Index height = transfer.as_blocks ? block_rows : 1;
  const Index width = lanes / height;
  for (Index vector = 0; vector < transfer.rows * transfer.vectors; ++vector) {
    for (Index row = 0; row < height; ++row) {
      visit(transfer.y + vector / transfer.vectors * height + row, transfer.x + vector % transfer.vectors * width,
            local.subspan(vector * lanes + row * width, width));
    }
  }
}

}  // namespace

std::span<std::uint16_t> Machine::start_transfer(const Transfer& transfer, Index startup_cycles) {
  const std::span values(memories_.of(transfer.memory).values);
  const Index vectors = transfer.rows * transfer.vectors;
  if (transfer.address < 0 || transfer.address % lanes != 0 ||
      transfer.address + vectors * lanes > std::ssize(values)) {
    throw SystemError(std::string("a DMA transfer is not aligned, or reaches outside ") + name_of(transfer.memory));
  }
  counters_.dma_startup_cycles += startup_cycles;
  counters_.dma_cycles += vectors * core_.dma.cycles_per_vector;
  return values.subspan(transfer.address, vectors * lanes);
}

void Machine::read(const Plane& plane, const Transfer& transfer) {
  const auto local = start_transfer(transfer, core_.dma.read_startup);
  for_each_stretch(transfer, local, [&, size = plane.size](Index y, Index x, std::span<std::uint16_t> values) {
    const auto* line = &plane.values[std::clamp<Index>(y, 0, size.rows - 1) * size.columns];
    for (auto& value : values) value = line[std::clamp<Index>(x++, 0, size.columns - 1)];
  });
}

void Machine::write(Plane& plane, const Transfer& transfer) {
  require(transfer.y >= 0 && transfer.x >= 0, "a DMA transfer starts outside its plane");
  const auto local = start_transfer(transfer, core_.dma.write_startup);
  for_each_stretch(transfer, local, [&, size = plane.size](Index y, Index x, std::span<std::uint16_t> values) {
    if (y >= size.rows || x >= size.columns) return;
    std::copy_n(values.begin(), std::min(std::ssize(values), size.columns - x), &plane.values[y * size.columns + x]);
  });
}

}  // namespace tessera::ipu
