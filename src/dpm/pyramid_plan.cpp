#include "dpm/pyramid_plan.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tessera::dpm {
namespace {

double level_ratio(int interval) { return std::pow(2.0, 1.0 / interval); }
double chain_scale(int interval, int chain) { return 1 / std::pow(level_ratio(interval), chain); }

int rounded(double value) { return static_cast<int>(std::lround(value)); }

Shrinking shrinking(Index from, double factor) {
  const auto samples = static_cast<double>(from);
  const int to = std::max(1, rounded(samples * factor));
  return {static_cast<int>(from), to, samples / to, to / samples};
}

}  // namespace

double cell_size_px(const Model& model, int level) {
  const int octave = first_octave(model) + level / model.interval;
  return model.cell_side_px /
         std::ldexp(chain_scale(model.interval, level % model.interval), whole_cell_octave - octave);
}

PyramidPlan::PyramidPlan(const PyramidShape& shape, ImageSize size, int first_chain, int chains)
    : first_chain(first_chain) {
  // The last level is the last whose image is five cells across.
  const double room = static_cast<double>(std::min(size.rows, size.columns)) / (5 * shape.cell_side_px);
  const int whole_cell_levels =
      1 + static_cast<int>(std::floor(std::log(room) / std::log(level_ratio(shape.interval))));
  const auto halvings = [&](int chain) { return std::max(0, whole_cell_levels - 1 - chain) / shape.interval; };
  octaves = whole_cell_octave + 1 + halvings(first_chain);
  levels.resize(static_cast<std::size_t>(chains) * octaves);

  for (int stage = 0, stage_start = 0, previous_start = 0; stage <= halvings(first_chain); ++stage) {
    for (int slot = 0; slot < chains && stage <= halvings(first_chain + slot); ++slot) {
      const int chain = first_chain + slot;
      const int lowest = stage == 0 ? shape.first_octave : whole_cell_octave + stage;
      ShrunkImage image;
      if (stage == 0) {
        image.y = shrinking(size.rows, chain_scale(shape.interval, chain));
        image.x = shrinking(size.columns, chain_scale(shape.interval, chain));
      } else {
        image.source = previous_start + slot;
        images[image.source].half = stage_start + slot;
        image.y = shrinking(images[image.source].y.to, 0.5);
        image.x = shrinking(images[image.source].x.to, 0.5);
      }
      image.first_level = slot * octaves + lowest;
      image.levels = whole_cell_octave + stage + 1 - lowest;
      image.first_pixel = std::exchange(pixels, pixels + image.pixels());
      for (int octave = lowest; octave < lowest + image.levels; ++octave) {
        const int side = shape.cell_side_px >> std::max(0, whole_cell_octave - octave);
        const auto inner_cells = [&](int length) {
          return std::max(0, rounded(static_cast<double>(length) / side) - 2);
        };
        levels[slot * octaves + octave] = {.rows = inner_cells(image.y.to),
                                           .columns = inner_cells(image.x.to),
                                           .side_px = side,
                                           .image = stage_start + slot,
                                           .chain = chain,
                                           .octave = octave,
                                           .octaves_above = whole_cell_octave + halvings(chain) - octave};
      }
      images.push_back(image);
    }
    previous_start = std::exchange(stage_start, static_cast<int>(images.size()));
    stage_ends.push_back(stage_start);
  }

  for (auto& level : levels) {
    level.first_cell = std::exchange(cells, cells + Index{level.rows} * level.columns);
    level.first_histogram = histograms;
    if (cells > level.first_cell) histograms += Index{level.rows + 2} * (level.columns + 2);
  }
}

}  // namespace tessera::dpm
