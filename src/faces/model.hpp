#pragma once

#include <string>
#include <vector>

#include "dpm/model.hpp"
#include "faces/geometry.hpp"

namespace tessera::faces {

struct ShapeModel {
  std::vector<float> basis;  ///< see `basis_size`
  bool has_depth = false;
  /// Their product with a shape is its yaw, or for a flat model an estimate of it.
  Shape yaw_weights;

  [[nodiscard]] Points points(const Shape& shape) const;
};

/// One step from coarse to fine: a registration, and the fitting on its response maps.
struct Level {
  Registration registration;
  std::vector<float> experts{};     ///< (view, point; patch feature, then a constant): the log odds of the point
  std::vector<float> dictionary{};  ///< (point, window cell, atom)
  std::vector<float> regressors{};  ///< one for each iteration

  [[nodiscard]] int iterations() const { return static_cast<int>(regressors.size() / regressor_size); }
};

/// What the check of a fit weighs: see `evidence_of`.
constexpr int evidence_count = 2 * point_count + 1;

struct Model {
  ShapeModel shape;
  std::vector<Level> levels{};
  std::vector<float> check{};  ///< weights of the evidence, then a constant: the log odds of a good fit
  dpm::Model detector{};
};

/// Changes with anything that changes what an expression model sees.
std::string fingerprint(const Model& model);

/// The detector has one root for each view, of so many cells each way, with a face in the middle of it.
constexpr int detector_cells = 9;
constexpr float window_in_faces = 1.2F;

/// The detector that has these roots, as (view; row, column and feature, then a constant).
dpm::Model make_detector(const std::vector<float>& roots);
std::vector<float> roots_of(const dpm::Model& detector);
constexpr int root_size = detector_cells * detector_cells * dpm::cell_features + 1;

}  // namespace tessera::faces
