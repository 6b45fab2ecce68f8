#include "dpm/scorer.hpp"

#include "base/error.hpp"

namespace tessera::dpm {

Scorer::Scorer(engine::Device& device, Program program, const ScanSettings& settings)
    : device_(device), program_(std::move(program)), settings_(settings) {
  banks_.upload(device, program_.banks);
  weights_.upload(device, program_.weights);
  terms_.upload(device, program_.terms);
  rules_.upload(device, program_.rules);
  first_rules_.upload(device, program_.first_rules);
  const auto filters = std::span(program_.banks).first(program_.filter_banks_end);
  pack_weights(device, filters, weights_.data(), packed_weights_.reserve(packed_weight_bytes(device, filters)));
}

void Scorer::respond(const Tables& tables, const Pyramid& pyramid, const Layout& layout, int first_bank, int end_bank,
                     const int* tile_marks) {
  const Responses job{tables,     pyramid.features(),  weights_.data(), packed_weights_.data(),
                      tile_marks, settings_.precision, first_bank,      end_bank};
  compute_responses(device_, job, program_.banks, layout.sheets);
}

const int* Scorer::screen(const Tables& tables, const Layout& layout, const Patches& components, Workspace& workspace) {
  const auto surveyed = static_cast<int>(settings_.surveyed_thresholds.size());
  if (program_.prefilter_banks == 0 || (!settings_.prunes && surveyed == 0)) return nullptr;
  const Grading grading{.thresholds = surveyed > 0 ? workspace.thresholds.data() : nullptr,
                        .grades = std::max(surveyed, 1) + 1,
                        .tile_marks = workspace.tile_marks.reserve(layout.tiles()),
                        .hypotheses = workspace.hypotheses.data()};
  device_.zero(grading.tile_marks, bytes_of<int>(layout.tiles()));
  grade_hypotheses(device_, tables, components, grading);
  if (settings_.prunes) return grading.tile_marks;
  const auto first_tile = [&](Index bank) { return layout.sheets[bank * tables.level_count].first_tile; };
  tally_marks(device_, tables, grading, program_.filter_banks_end, first_tile(program_.prefilter_banks),
              first_tile(program_.filter_banks_end), workspace.work.data());
  return nullptr;
}

Index Scorer::select(const Tables& tables, const Patches& components, Selection selection, Index most,
                     Workspace& workspace) {
  // The maps stay, so an image with more candidates than there is room for only repeats this last stage.
  for (Index room = std::min(most, Index{1} << 16);;) {
    selection.candidates = workspace.candidates.reserve(room);
    selection.capacity = workspace.candidates.capacity();
    selection.count = workspace.count.reserve_zeroed(device_, 1);
    apply_rules(device_, tables, components, selection);
    const Index count = workspace.count.download(device_).front();
    if (count > most) {
      throw InputError(
          "more hypotheses pass the threshold than there is memory for; give a higher --threshold or more --memory");
    }
    if (count <= selection.capacity) return count;
    room = std::min(most, count + count / 4);
  }
}

void Scorer::score(const Pyramid& pyramid, const PyramidPlan& plan, const Layout& layout, Workspace& workspace,
                   const Sampling& sampling, Index max_candidates, Scan& scan) {
  if (layout.stages.back().patches == 0) return;
  const Tables tables{.levels = pyramid.levels(),
                      .level_count = static_cast<int>(plan.levels.size()),
                      .banks = banks_.data(),
                      .sheets = workspace.sheets.upload(device_, layout.sheets),
                      .terms = terms_.data(),
                      .rules = rules_.data(),
                      .tile_side = program_.tile.side,
                      .scores = workspace.scores.reserve(layout.scores())};
  const Patch* patches = workspace.patches.upload(device_, layout.patches);
  const auto patches_of = [&](const Layout::Stage& stage) {
    return Patches{patches + stage.first_patch, stage.patches, stage.strips};
  };
  const auto components = patches_of(layout.stages.back());

  respond(tables, pyramid, layout, 0, program_.prefilter_banks, nullptr);
  const int* needed = screen(tables, layout, components, workspace);
  respond(tables, pyramid, layout, program_.prefilter_banks, program_.filter_banks_end, needed);
  const Selection selection{needed != nullptr, sampling, nullptr, 0, nullptr};
  for (const auto& stage : std::span(layout.stages).first(layout.stages.size() - 1)) {
    apply_rules(device_, tables, patches_of(stage), selection);
  }
  const Index count = select(tables, components, selection, max_candidates - std::ssize(scan.candidates), workspace);

  workspace.candidates.download(device_, count, scan.candidates);
  if (scan.max_placements == 0) return;
  trace_placements(device_, tables,
                   {.candidates = workspace.candidates.data(),
                    .count = count,
                    .first_rules = first_rules_.data(),
                    .first_chain = plan.first_chain,
                    .octaves = plan.octaves,
                    .max_placements = scan.max_placements,
                    .placements = workspace.placements.reserve(count * scan.max_placements)});
  workspace.placements.download(device_, count * scan.max_placements, scan.placements);
}

}  // namespace tessera::dpm
