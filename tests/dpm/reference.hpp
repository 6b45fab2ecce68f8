#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "dpm/candidate.hpp"
#include "dpm/model.hpp"
#include "dpm/planar_image.hpp"

// Release 5's procedure, serial and in double precision, on padded maps.
namespace tessera::reference {

struct Grid {
  Grid() = default;
  Grid(int rows, int columns, int depth, double value = 0)
      : rows(rows), columns(columns), depth(depth), values(std::size_t{1} * rows * columns * depth, value) {}

  double& operator()(int y, int x, int k = 0) { return values[(y * columns + x) * depth + k]; }
  double operator()(int y, int x, int k = 0) const { return values[(y * columns + x) * depth + k]; }
  [[nodiscard]] bool holds(int y, int x) const { return y >= 0 && x >= 0 && y < rows && x < columns; }

  int rows = 0;
  int columns = 0;
  int depth = 0;
  std::vector<double> values;
};

Grid pixels_of(const dpm::PlanarImage& planar);
Grid shrink(const Grid& image, double factor);
/// The levels of a model's pyramid, without padding.
std::vector<Grid> pyramid(const dpm::PlanarImage& planar, const dpm::Model& model);

/// The score of every hypothesis, by component and position.
using Scores = std::map<std::pair<int, dpm::Position>, double>;
Scores score(const std::vector<Grid>& levels, const dpm::Model& model);

}  // namespace tessera::reference
