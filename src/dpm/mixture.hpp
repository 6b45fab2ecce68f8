#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "dpm/scan.hpp"
#include "learn/box.hpp"
#include "learn/latent_svm.hpp"

namespace tessera::dpm {

constexpr int max_components = 8;
constexpr int max_parts = 16;

/// A mixture of stars as the one vector of weights that an SVM learns.
struct Mixture {
  /// A component and its mirror image. Its weights are the root's, each part's, four for each part's deformation, one
  /// for the roots' first octave, one for all later ones, and the bias.
  struct View {
    Extent root;
    Extent part{};
    int parts = 0;
    std::array<Anchor, max_parts> anchors{};
    Index first_weight = 0;

    [[nodiscard]] Index filter_weights() const { return Index{cell_features} * (root.cells() + parts * part.cells()); }
    [[nodiscard]] Index size() const { return filter_weights() + Index{4} * parts + 3; }
  };

  bool extra_octave = false;
  std::vector<View> views;
  std::vector<float> weights;
  /// Is taken from every example. HOG features are all positive, and their mean would slow the solver down.
  std::vector<std::int16_t> centre;

  /// Components 2v and 2v + 1 are view v and its mirror image. Without parts it lacks the parts' octave, unless
  /// `is_final`.
  [[nodiscard]] Model model(int interval, bool is_final = false) const;
  /// The features that give a scan's candidate its score. It has its windows, and is one of `model(interval)`.
  [[nodiscard]] learn::SvmEntry entry(const Scan& scan, Index candidate, int interval) const;
  /// The weights that are the quadratic costs of deformations.
  [[nodiscard]] std::vector<Index> quadratic_costs() const;
  /// The roots, for the final model that grows out of them.
  [[nodiscard]] Prefilter prefilter() const;

  /// Turns each of the roots' positives whichever way makes them most alike, so that a view faces one side.
  void face_one_way(std::span<learn::SvmEntry> positives) const;
  /// Moves the centre to the mean of `positives`, which follow it. Scores stay as they are.
  void centre_on(std::span<learn::SvmEntry> positives);
  /// Puts parts where each root's positive weights are largest. By default they have about the root's area together.
  void add_parts(std::optional<Index> count, int side);
};

/// Roots with no weights, for `boxes` in so many groups by their aspect ratio.
Mixture design_mixture(std::vector<learn::Box> boxes, int components);

/// The smallest root has so many cells a side and in all, and the finest level that a root runs on has cells of so many
/// pixels.
constexpr int min_root_side = 2;
constexpr int min_root_cells = 9;
constexpr int finest_root_cell_px = 4;

}  // namespace tessera::dpm
