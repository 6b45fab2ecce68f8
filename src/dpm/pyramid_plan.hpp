#pragma once

#include <vector>

#include "base/image.hpp"
#include "dpm/model.hpp"

// A pyramid falls into `interval` chains, which share nothing. A chain starts from the image shrunk once, which gives
// octaves 0, 1 and 2 with cells of a quarter, half and the whole of the cell side. Each later octave halves the image.
namespace tessera::dpm {

constexpr int whole_cell_octave = 2;

/// The octave of a model's level 0.
inline int first_octave(const Model& model) { return (model.extra_octave ? 0 : 1) + model.skipped_octaves; }

/// The side, in pixels of the image, of a cell of one of a model's levels.
double cell_size_px(const Model& model, int level);

struct PyramidShape {
  int cell_side_px = 8;
  int interval = 10;
  int first_octave = 1;

  bool operator==(const PyramidShape&) const = default;
};

/// One axis of a shrinking, from `from` samples to `to`; never by more than half.
struct Shrinking {
  int from = 0;
  int to = 0;
  double step = 1;    ///< from / to
  double weight = 1;  ///< to / from
};

struct ShrunkImage {
  Shrinking y;
  Shrinking x;
  int source = -1;  ///< another of these, or the original
  int half = -1;    ///< the one that is made from this, if any
  int first_level = 0;
  int levels = 0;
  Index first_pixel = 0;

  [[nodiscard]] TESSERA_PORTABLE Index pixels() const { return Index{y.to} * x.to; }
};

/// Features are stored as (row, column, feature), without padding.
struct Level {
  int rows = 0;  ///< two fewer than there are histograms, or none
  int columns = 0;
  int side_px = 0;  ///< of a cell in its image; 0 where the chain lacks this octave
  int image = 0;
  int chain = 0;
  int octave = 0;
  int octaves_above = 0;
  Index first_cell = 0;
  Index first_histogram = 0;
};

/// The sizes and places of the images and levels of some chains.
struct PyramidPlan {
  PyramidPlan() = default;
  PyramidPlan(const PyramidShape& shape, ImageSize size, int first_chain, int chains);

  int first_chain = 0;
  int octaves = 0;                  ///< of the longest chain, from octave 0
  std::vector<ShrunkImage> images;  ///< by the number of halvings, then by chain
  std::vector<int> stage_ends;      ///< where that number changes
  std::vector<Level> levels;        ///< by chain, then by octave, so that the level an octave below is the one before
  Index pixels = 0;
  Index cells = 0;
  Index histograms = 0;
};

}  // namespace tessera::dpm
