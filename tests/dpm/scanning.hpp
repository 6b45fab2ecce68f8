#pragma once

#include <algorithm>
#include <vector>

#include "dpm/detector.hpp"
#include "dpm/pyramid.hpp"
#include "tests/support/kernel_variants.hpp"

namespace tessera::test {

inline const dpm::ScanSettings roomy{.device_bytes = 2048 * mebibyte, .candidate_bytes = 512 * mebibyte};

/// The features of all levels, in the model's order.
inline std::vector<dpm::Filter> levels_on(engine::Device& device, const dpm::PlanarImage& planar,
                                          const dpm::Model& model) {
  const dpm::PyramidPlan plan({model.cell_side_px, model.interval, dpm::first_octave(model)}, planar.size, 0,
                              model.interval);
  dpm::Pyramid pyramid(device);
  pyramid.load(planar);
  pyramid.build(plan);
  const auto features = pyramid.download();
  std::vector<dpm::Filter> levels(
      std::ranges::count_if(plan.levels, [](const dpm::Level& level) { return level.side_px > 0; }));
  for (const auto& level : plan.levels) {
    if (level.side_px == 0) continue;
    const auto first = features.begin() + level.first_cell * dpm::cell_features;
    levels.at((level.octave - dpm::first_octave(model)) * model.interval + level.chain) = {
        {level.rows, level.columns}, {first, first + Index{level.rows} * level.columns * dpm::cell_features}};
  }
  return levels;
}

}  // namespace tessera::test
