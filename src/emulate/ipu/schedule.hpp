#pragma once

#include "base/error.hpp"
#include "emulate/ipu/loop.hpp"

namespace tessera::ipu {

struct Register {
  int slot;
  int number;
};

/// An operation in a bundle. It reads its own slot's registers, and its result goes to every slot that needs it.
struct Issue {
  int operation;
  int slot;
  int stage;  ///< it belongs to the iteration that started so many intervals ago, and idles if there is none
  std::array<int, max_operands> sources{};
  std::vector<Register> targets{};
};

using Bundle = std::vector<Issue>;

/// A software pipeline. Its bundles repeat; there are several intervals of them where a value outlives one, since
/// iterations that overlap need registers of their own.
struct Schedule {
  Loop loop;
  int interval = 1;  ///< cycles from the start of one iteration to the next
  int length = 1;    ///< cycles from the start of an iteration until all its results have arrived
  std::vector<Bundle> bundles{};
  std::string limit{};  ///< what keeps the interval from being shorter: a unit, "issue slots", "registers" or "latency"
};

struct TooFewRegisters : InputError {
  using InputError::InputError;
};

/// Modulo scheduling. Like the IPU's own compiler, it cannot tell addresses apart, so a store keeps its place among all
/// accesses to its memory, from one iteration to the next too. Refuses a loop whose units or registers the core lacks.
Schedule schedule(const Loop& loop, const Core& core);

/// One interval of the steady state, as a table of cycles and issue slots.
std::string listing(const Schedule& schedule, const Core& core);

}  // namespace tessera::ipu
