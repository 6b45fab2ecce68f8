#pragma once

#include "emulate/ipu/schedule.hpp"

namespace tessera::ipu {

/// When, from the start of its iteration, and where an operation issues.
struct Place {
  int cycle = 0;
  int slot = 0;
};

/// Fills the bundles of a schedule whose operations have these places. Returns the most registers that a slot uses.
int allocate_registers(const std::vector<Place>& places, const Core& core, Schedule& schedule);

}  // namespace tessera::ipu
