#pragma once

#include "dpm/layout.hpp"
#include "dpm/pyramid.hpp"
#include "dpm/scan.hpp"

namespace tessera::dpm {

/// The device memory that scorers use in turn.
struct Workspace {
  Scratch<Sheet> sheets{"dpm::sheets"};
  Scratch<Patch> patches{"dpm::patches"};
  Scratch<float> scores{"dpm::scores"};
  Scratch<int> tile_marks{"dpm::tile_marks"};
  Scratch<SurvivingStrip> survivors{"dpm::survivors"};
  engine::Buffer<Index> survivor_count{"dpm::survivor_count"};
  Scratch<std::byte> gathering{"dpm::gathering"};
  Scratch<Candidate> candidates{"dpm::candidates"};
  Scratch<PlacedFilter> placements{"dpm::placements"};
  engine::Buffer<Index> count{"dpm::count"};
  engine::Buffer<float> thresholds{"dpm::thresholds"};
  engine::Buffer<Index> hypotheses{"dpm::hypotheses"};  ///< (model, grade), as is the next
  engine::Buffer<Index> work{"dpm::work"};
};

/// A program in device memory.
class Scorer {
 public:
  Scorer(engine::Device& device, Program program, const ScanSettings& settings);

  [[nodiscard]] const Program& program() const { return program_; }

  /// The workspace that `score` takes, but for the candidates.
  [[nodiscard]] Index bytes(const PyramidPlan& plan, const Layout& layout) const;

  /// Adds the candidates of one pyramid to `scan`, unless they would be more than `max_candidates` in all. Waits.
  void score(const Pyramid& pyramid, const PyramidPlan& plan, const Layout& layout, Workspace& workspace,
             const Sampling& sampling, const ChooseCandidates& choose, Index max_candidates, Scan& scan);

 private:
  [[nodiscard]] Responses responses(const Tables& tables, const Pyramid& pyramid, int first_bank, int end_bank,
                                    std::span<const int> tile_marks = {}) const;
  /// Computes the responses of the models for the survivors alone, which it lists in `components`.
  void gather(const Tables& tables, const Pyramid& pyramid, const Layout& layout, Patches& components,
              Workspace& workspace);
  /// Returns the marks of the tiles that are needed, or none if all are.
  std::span<const int> screen(const Tables& tables, const Layout& layout, const Patches& components,
                              Workspace& workspace);
  Index select(const Tables& tables, const Patches& components, Selection selection, Index max_candidates,
               Workspace& workspace);

  engine::Device& device_;
  Program program_;
  const ScanSettings& settings_;
  int first_part_bank_ = 0;
  bool gathers_ = false;
  engine::Buffer<Bank> banks_{"dpm::banks"};
  engine::Buffer<float> weights_{"dpm::weights"};
  engine::Buffer<std::byte> packed_weights_{"dpm::packed_weights"};
  engine::Buffer<TermCode> terms_{"dpm::terms"};
  engine::Buffer<RuleCode> rules_{"dpm::rules"};
  engine::Buffer<int> first_rules_{"dpm::first_rules"};
};

}  // namespace tessera::dpm
