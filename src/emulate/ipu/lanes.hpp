#pragma once

#include "emulate/ipu/loop.hpp"

namespace tessera::ipu {

using Vector = std::array<std::uint16_t, lanes>;
using Operands = std::array<const Vector*, max_operands>;

/// What any operation but a load or a store gives.
Vector compute(const Operation& operation, const Operands& operands, Index scalar);

}  // namespace tessera::ipu
