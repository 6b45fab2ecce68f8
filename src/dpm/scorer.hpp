#pragma once

#include "dpm/layout.hpp"
#include "dpm/pyramid.hpp"
#include "dpm/scan.hpp"

namespace tessera::dpm {

/// A list of strips in device memory.
class StripList {
 public:
  /// Empty, with room for `strips`. Queued.
  Survivors reset(engine::Device& device, Index strips) {
    strips_.reserve(strips);
    count_.reserve_zeroed(device, 1);
    return {strips_.span(), count_.span()};
  }
  void release() { strips_.release(); }

 private:
  Scratch<SurvivingStrip> strips_{"dpm::strips"};
  engine::Buffer<Index> count_{"dpm::strip_count"};
};

/// The device memory that scorers use in turn, and the device on which they queue their work in it.
struct Workspace {
  explicit Workspace(engine::Device& device) : device(device) {}

  /// Gives back what `Scorer::bytes` counts.
  void release();

  engine::Device& device;
  Scratch<Sheet> sheets{"dpm::sheets"};
  Scratch<Patch> patches{"dpm::patches"};
  Scratch<float> scores{"dpm::scores"};
  Scratch<int> tile_marks{"dpm::tile_marks"};
  StripList survivors;   ///< of the pre-filter
  StripList contenders;  ///< of the pass in half precision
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
  /// The work on one pyramid, from when it is queued until its candidates are collected.
  struct Queued {
    Tables tables;
    Patches components;
    Selection selection;
    Index max_candidates;
    int first_chain;
    int octaves;
  };

  /// Waits, so that any workspace of the same GPU can use it.
  Scorer(engine::Device& device, Program program, const ScanSettings& settings);

  [[nodiscard]] const Program& program() const { return program_; }
  /// Whether pruning computes the responses for its survivors alone, and not by whole tiles.
  [[nodiscard]] bool can_gather() const { return can_gather_; }

  /// The workspace that `queue` takes, but for the candidates.
  [[nodiscard]] Index bytes(const PyramidPlan& plan, const Layout& layout) const;

  /// `layout` has hypotheses.
  Queued queue(const Pyramid& pyramid, const PyramidPlan& plan, const Layout& layout, Workspace& workspace,
               const Sampling& sampling, Index max_candidates) const;
  /// Adds the candidates to `scan`, unless they are more than `max_candidates`. Waits.
  void collect(Queued queued, Workspace& workspace, const ChooseCandidates& choose, Scan& scan) const;

 private:
  [[nodiscard]] bool prunes() const { return settings_.prunes && program_.prefilter_banks > 0; }
  [[nodiscard]] bool surveys() const { return !settings_.surveyed_thresholds.empty() && program_.prefilter_banks > 0; }
  [[nodiscard]] bool cascades() const {
    return can_gather_ && settings_.prunes && (prunes() || settings_.precision == Precision::exact);
  }
  [[nodiscard]] int marks_in_tile() const { return surveys() && can_gather_ ? column_marks_in_tile : 1; }
  [[nodiscard]] Responses responses(const Tables& tables, const Pyramid& pyramid, Precision precision, int first_bank,
                                    int end_bank) const;
  /// Computes the responses by whole tiles: all of them, or those that the survivors of pruning read.
  void respond_in_tiles(const Queued& queued, const Pyramid& pyramid, const Layout& layout, Workspace& workspace) const;
  /// Computes the responses that the candidates read, and lists their strips in `queued`. Any pre-filter, and then the
  /// model in half precision, rule out the others.
  void respond_in_cascade(Queued& queued, const Pyramid& pyramid, const Layout& layout, Workspace& workspace) const;

  Program program_;
  const ScanSettings& settings_;
  int first_part_bank_ = 0;
  bool can_gather_ = false;
  engine::Buffer<Bank> banks_{"dpm::banks"};
  engine::Buffer<float> weights_{"dpm::weights"};
  engine::Buffer<std::byte> packed_weights_{"dpm::packed_weights"};
  engine::Buffer<TermCode> terms_{"dpm::terms"};
  engine::Buffer<RuleCode> rules_{"dpm::rules"};
  engine::Buffer<int> first_rules_{"dpm::first_rules"};
};

}  // namespace tessera::dpm
