#pragma once

#include <map>

#include "base/image.hpp"
#include "emulate/ipu/lanes.hpp"
#include "emulate/ipu/schedule.hpp"

namespace tessera::ipu {

/// An image in the system's memory, with a lane to a pixel.
struct Plane {
  explicit Plane(ImageSize size) : size(size), values(size.pixels()) {}

  ImageSize size;
  std::vector<std::uint16_t> values;
};

/// A DMA transfer of `rows` runs of `vectors` each, which lie end to end in the core's memory. A run is a line, or a
/// row of blocks. Reading repeats the plane's edges, and writing stops at them.
struct Transfer {
  Unit memory = Unit::vmem;
  Index address = 0;
  Index y = 0;
  Index x = 0;
  Index vectors = 0;
  Index rows = 1;
  bool as_blocks = false;
};

struct Counters {
  std::map<std::string, Index> kernel_cycles;
  PerUnit<Index> operations{};
  Index dma_cycles = 0;  ///< in which the core waits for vectors to move
  Index dma_startup_cycles = 0;

  /// As Iorga counts them: without the DMA's start-up.
  [[nodiscard]] Index cycles() const;
};

/// The interpreter. Its pipelines are exposed: nothing stalls, and a result lands in its registers when its latency is
/// over. It trusts no schedule, and throws a system error at the first limit that one breaks.
class Machine {
 public:
  explicit Machine(Core core);

  /// Runs a loop until its pipeline has drained.
  void run(const Schedule& schedule, Index iterations, std::span<const Index> arguments = {});
  void read(const Plane& plane, const Transfer& transfer);
  void write(Plane& plane, const Transfer& transfer);

  [[nodiscard]] const Counters& counters() const { return counters_; }
  /// The loop that has taken most cycles; some loop must have run.
  [[nodiscard]] const Schedule& busiest_loop() const;

 private:
  /// A vector, and which operation of which iteration made it.
  struct Tagged {
    Vector vector;
    Index tag;
  };
  struct InFlight {
    Tagged result;
    const Issue* issue;
  };
  struct Memory {
    std::vector<std::uint16_t> values;
    std::vector<Index> stored_at;  ///< the cycle from which each vector shows its last store
  };
  struct SlotState {
    std::vector<Tagged> registers;
    Index issued_at = -1;
    PerUnit<Index> free_at{};
  };

  [[noreturn]] void refuse(const Issue& issue, const std::string& cause) const;
  [[nodiscard]] Index tag_of(int operation, Index iteration) const;
  void claim_unit(const Issue& issue, Unit unit);
  Tagged& register_at(const Issue& issue, Register place);
  void execute(const Issue& issue, Index iteration, std::span<const Index> arguments);
  void access(const Issue& issue, Index address, const Vector* stored, Vector& loaded);
  std::span<std::uint16_t> start_transfer(const Transfer& transfer, Index startup_cycles);

  Core core_;
  std::vector<SlotState> slots_;
  PerUnit<Memory> memories_;
  PerUnit<Index> port_free_at_{};
  std::array<std::vector<InFlight>, max_latency + 1> in_flight_;  ///< by the cycle of arrival, as a ring
  const Schedule* running_ = nullptr;
  Index now_ = 0;
  Index earlier_iterations_ = 1;
  Counters counters_;
  std::map<const Schedule*, Index> loop_cycles_;
  const Schedule* busiest_ = nullptr;
};

}  // namespace tessera::ipu
