#include "emulate/ipu/core.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"

namespace tessera::ipu {

void Core::add_units(int accelerators, int hamming_units) {
  for (int added = 0; added < accelerators; ++added) slots.emplace_back(Slot{}).of(Unit::accelerator) = true;
  if (hamming_units > std::ssize(slots)) {
    throw InputError(
        fmt::format("{} Hamming units need as many issue slots, but there are {}", hamming_units, slots.size()));
  }
  const auto reluctance = [](const Slot& slot) {
    if (slot.of(Unit::hamming)) return 3;
    if (slot.of(Unit::accelerator)) return 2;
    return slot.of(Unit::vmem) || slot.of(Unit::bamem) ? 1 : 0;
  };
  for (int added = 0; added < hamming_units; ++added)
    std::ranges::min_element(slots, {}, reluctance)->of(Unit::hamming) = true;
}

int Core::count(Unit unit) const {
  return static_cast<int>(std::ranges::count_if(slots, [&](const Slot& slot) { return slot.of(unit); }));
}

}  // namespace tessera::ipu
