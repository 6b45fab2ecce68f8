#pragma once

#include <span>

#include "engine/device.hpp"
#include "hsi/kernels/chunk.hpp"

namespace tessera::hsi {

/// A tile's maps: so many fractions, then a residual.
struct FractionTile {
  Maps maps;
  Index fractions;
  Index lines;
  Index samples;
};

/// Queued. Adds to the (line, plane, part, 2) `sums` each part of a line, and that times the line's entry in `weights`
/// unless there are none. The planes are the fractions, the squared residual, and 1. NaN adds nothing; to the last
/// plane, a NaN in the first fraction.
void add_line_sums(engine::Device& device, const FractionTile& tile, Index parts, std::span<const double> weights,
                   std::span<double> sums);

}  // namespace tessera::hsi
