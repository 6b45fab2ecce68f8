#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/portable.hpp"

namespace tessera::dpm {

constexpr int cell_features = 32;
/// Is 1 in the padding around a level, where all others are 0.
constexpr int truncation_feature = 31;
/// A part moves at most so many cells each way.
constexpr int max_displacement = 4;

constexpr int max_filter_side = 64;
/// Of the filters that one detection places, and of the rules between the start symbol and a filter.
constexpr int max_placements = 256;
constexpr int max_depth = 16;
/// Release 5 forbids a move or a scale by a cost of 1000; a score below this is no hypothesis.
constexpr float min_score = -100;

/// In cells.
struct Extent {
  int rows = 0;
  int columns = 0;

  [[nodiscard]] TESSERA_PORTABLE int cells() const { return rows * columns; }
  auto operator<=>(const Extent&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Filter {
  Extent size;
  std::vector<float> weights;  ///< (row, column, feature)

  bool operator==(const Filter&) const = default;
};

/// The cost of a displacement d along one axis, which is the anchor minus the placement.
struct Spring {
  float quadratic = 0;
  float linear = 0;

  [[nodiscard]] TESSERA_PORTABLE float cost(int d) const {
    return (quadratic * static_cast<float>(d) + linear) * static_cast<float>(d);
  }
};

struct Deformation {
  Spring x;
  Spring y;
};

/// In cells of the level that lies `octaves` below the rule's own.
struct Anchor {
  int x = 0;
  int y = 0;
  int octaves = 0;
};

struct Term {
  int symbol = 0;
  Anchor anchor{};
  std::optional<Deformation> deformation{};  ///< without one the symbol stays at its anchor
};

/// A constant for the pyramid's first octave, its second, and all others.
using ScalePrior = std::array<float, 3>;

/// Scores a position as its constant plus its terms.
struct Rule {
  std::vector<Term> terms;
  ScalePrior constant{};
  Extent window{};  ///< of a component's box
  Extent shift{};   ///< of that box, up and left
};

/// A filter's response, or else the best of some rules.
struct Symbol {
  std::optional<int> filter{};
  std::vector<Rule> rules{};
};

/// For x1, y1, x2 and y2: weights of the x and y of each filter's centre, and of 1.
using BoxRegression = std::array<std::vector<double>, 4>;

/// A grammar of filters on HOG features. The start symbol's rules are the components.
struct Model {
  std::string name;          ///< in results
  std::string object_class;  ///< in annotations
  int cell_side_px = 8;
  int interval = 10;  ///< levels in an octave
  bool extra_octave = false;
  int skipped_octaves = 0;  ///< the finest, which a training leaves out until there are parts
  double threshold = 0;
  std::optional<double> working_threshold;  ///< if it was calibrated
  Extent padding;
  std::vector<Filter> filters;
  std::vector<Symbol> symbols;
  int start = 0;
  std::vector<BoxRegression> box_regressions;  ///< one for each component, or none

  [[nodiscard]] const std::vector<Rule>& components() const { return symbols[start].rules; }
  /// Adds a filter and its symbol, which is returned.
  int add_filter(Filter filter);
};

/// A mixture of roots alone. A hypothesis goes on to the full model if its score here exceeds the threshold.
struct Prefilter {
  struct Component {
    Filter filter;
    ScalePrior constant{};
  };

  std::vector<Component> components;
  float threshold = 0;
};

/// What is searched for: one model, and how its hypotheses are chosen.
struct Target {
  Model model;
  float threshold = 0;
  std::optional<Prefilter> prefilter{};
};

/// Refuses a model that contradicts itself or exceeds the limits. The message names no file.
void check(const Model& model);

/// Moves each symbol that only deforms another into the terms that use it. Scores do not change.
void inline_deformations(Model& model);

/// The most filters that one detection places.
int count_placements(const Model& model);

/// Whether every component is a fixed root of its window's size, followed by filters that are its parts.
bool is_mixture_of_stars(const Model& model);

/// Changes with anything that changes a score.
std::string fingerprint(const Model& model);

/// The filter, or the window of features, that the mirrored image gives.
Filter mirrored(const Filter& filter);

}  // namespace tessera::dpm
