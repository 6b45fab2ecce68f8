#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/georeference.hpp"
#include "hsi/regions/regions.hpp"

namespace tessera::hsi {

/// A place on a grid as (sample, line), where the centre of the first cell is (0.5, 0.5).
using GridPoint = std::array<double, 2>;

/// The cell of a swath's map grid that shows each region's peak, or else the nearest pixel within two lines and
/// samples; NaN if there is none. `lines` and `samples` give the pixel of each cell.
std::vector<GridPoint> cells_of_peaks(std::span<const Region> regions, std::span<const float> lines,
                                      std::span<const float> samples, Index grid_samples);

/// Of one cell, at that northing. NaN if the grid's unit is unknown.
double cell_area_m2(const Georeference& grid, double northing);

}  // namespace tessera::hsi
