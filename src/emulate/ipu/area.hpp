#pragma once

#include <optional>

#include "emulate/ipu/core.hpp"

namespace tessera::ipu {

/// Beyond the base core's, in per cent of it.
struct Area {
  double percent = 0;
  double assumed_percent = 0;  ///< the part of it that does not rest on Iorga's tables or on a unit's stated area
  /// A unit that is faster than Iorga's and has no area of its own, which leaves the total unknown.
  std::optional<Unit> unpriced{};
};

Area area_of(const Core& core);

}  // namespace tessera::ipu
