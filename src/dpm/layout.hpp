#pragma once

#include <vector>

#include "dpm/program.hpp"

namespace tessera::dpm {

/// Where a program's maps lie for one plan of a pyramid, and which positions it scores.
struct Layout {
  Layout() = default;
  /// Models whose entry of `searched` is false get no hypotheses.
  Layout(const Program& program, const PyramidPlan& plan, const std::vector<bool>& searched);

  struct Stage {
    int first_patch;
    int patches;
    Index strips;
  };

  std::vector<Sheet> sheets;  ///< (bank, level), and a last one that counts the scores and tiles
  std::vector<Patch> patches;
  std::vector<Stage> stages;
  std::vector<Index> hypotheses;  ///< of each model

  [[nodiscard]] Index scores() const { return sheets.back().first_score; }
  [[nodiscard]] Index tiles() const { return sheets.back().first_tile; }
};

/// Whether the window of some component fits into an image, at the finest scale that the component runs on.
bool can_hold_an_object(const Program& program, const Target& target, int index, ImageSize size);

}  // namespace tessera::dpm
