#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "emulate/mcu/program.hpp"
#include "emulate/mcu/target.hpp"

namespace tessera::mcu {

struct Call {
  /// Adds another's cycles and instructions.
  Call& operator+=(const Call& other) {
    for (std::size_t i = 0; i < cycles.size(); ++i) cycles[i] += other.cycles[i];
    instructions += other.instructions;
    return *this;
  }

  std::uint32_t result = 0;
  std::vector<Index> cycles;  ///< spent in each of the program's functions
  Index instructions = 0;
  Address lowest_stack_write = 0;
};

/// A Cortex-M4F with a program in its flash. The stack lies at the start of the RAM, so that an overflow faults.
class Core {
 public:
  virtual ~Core() = default;

  virtual void write(Address address, std::span<const std::byte> bytes) = 0;
  virtual void read(Address address, std::span<std::byte> bytes) = 0;

  /// Runs a function from empty caches until it returns. Throws on a fault, or after `max_cycles`.
  virtual Call call(Address function, std::array<std::uint32_t, 4> arguments, Address stack_top, Index max_cycles) = 0;
};

std::unique_ptr<Core> make_core(const Target& target, const Program& program);

}  // namespace tessera::mcu

/// The module's entry. The caller owns the core.
extern "C" tessera::mcu::Core* tessera_make_core(const tessera::mcu::Target& target,
                                                 const tessera::mcu::Program& program);
