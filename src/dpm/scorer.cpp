#include "dpm/scorer.hpp"

#include "base/error.hpp"
#include "base/matrix.hpp"

namespace tessera::dpm {

Scorer::Scorer(engine::Device& device, Program program, const ScanSettings& settings)
    : device_(device), program_(std::move(program)), settings_(settings) {
  banks_.upload(device, program_.banks);
  weights_.upload(device, program_.weights);
  terms_.upload(device, program_.terms);
  rules_.upload(device, program_.rules);
  first_rules_.upload(device, program_.first_rules);
  const auto filters = std::span(program_.banks).first(program_.filter_banks_end);
  packed_weights_.reserve(packed_weight_bytes(device, filters));
  pack_weights(device, filters, weights_.span(), packed_weights_.span());
}

void Scorer::respond(const Tables& tables, const Pyramid& pyramid, const Layout& layout, int first_bank, int end_bank,
                     std::span<const int> tile_marks) {
  const Responses job{tables,     pyramid.features(),  weights_.span(), packed_weights_.span(),
                      tile_marks, settings_.precision, first_bank,      end_bank};
  compute_responses(device_, job, program_.banks, layout.sheets);
}

std::span<const int> Scorer::screen(const Tables& tables, const Layout& layout, const Patches& components,
                                    Workspace& workspace) {
  const auto surveyed = static_cast<int>(settings_.surveyed_thresholds.size());
  if (program_.prefilter_banks == 0 || (!settings_.prunes && surveyed == 0)) return {};
  device_.zero(workspace.tile_marks.reserve(layout.tiles()), bytes_of<int>(layout.tiles()));
  const Grading grading{workspace.thresholds.span(), std::max(surveyed, 1) + 1, workspace.tile_marks.span(),
                        workspace.hypotheses.span()};
  grade_hypotheses(device_, tables, components, grading);
  if (settings_.prunes) return grading.tile_marks;
  const auto first_tile = [&](Index bank) { return layout.sheets[bank * tables.level_count].first_tile; };
  tally_marks(device_, tables, grading, first_tile(program_.prefilter_banks), first_tile(program_.filter_banks_end),
              workspace.work.span());
  return {};
}

Index Scorer::select(const Tables& tables, const Patches& components, Selection selection, Index max_candidates,
                     Workspace& workspace) {
  // The maps stay, so an image with more candidates than there is room for only repeats this last stage.
  for (Index room = std::min(max_candidates, Index{1} << 16);;) {
    workspace.candidates.reserve(std::max(room, workspace.candidates.capacity()));
    workspace.count.reserve_zeroed(device_, 1);
    selection.candidates = workspace.candidates.span();
    selection.count = workspace.count.span();
    apply_rules(device_, tables, components, selection);
    const Index count = workspace.count.download(device_).front();
    if (count > max_candidates) {
      throw InputError(
          "more hypotheses pass the threshold than there is memory for; give a higher --threshold or more --memory");
    }
    if (count <= std::ssize(selection.candidates)) return count;
    room = std::min(max_candidates, count + count / 4);
  }
}

void Scorer::score(const Pyramid& pyramid, const PyramidPlan& plan, const Layout& layout, Workspace& workspace,
                   const Sampling& sampling, const ChooseCandidates& choose, Index max_candidates, Scan& scan) {
  if (layout.stages.back().patches == 0) return;
  workspace.sheets.upload(device_, layout.sheets);
  workspace.patches.upload(device_, layout.patches);
  workspace.scores.reserve(layout.scores());
  const Tables tables{pyramid.levels(),
                      banks_.span(),
                      workspace.sheets.span(),
                      terms_.span(),
                      rules_.span(),
                      workspace.scores.span(),
                      static_cast<int>(plan.levels.size()),
                      program_.tile.side};
  const auto patches_of = [&](const Layout::Stage& stage) {
    return Patches{workspace.patches.span().subspan(stage.first_patch, stage.patches), stage.strips};
  };
  const auto components = patches_of(layout.stages.back());

  respond(tables, pyramid, layout, 0, program_.prefilter_banks, {});
  const auto needed = screen(tables, layout, components, workspace);
  respond(tables, pyramid, layout, program_.prefilter_banks, program_.filter_banks_end, needed);
  const Selection selection{!needed.empty(), sampling, {}, {}};
  for (const auto& stage : std::span(layout.stages).first(layout.stages.size() - 1)) {
    apply_rules(device_, tables, patches_of(stage), selection);
  }
  Index count = select(tables, components, selection, max_candidates - std::ssize(scan.candidates), workspace);

  std::vector<Candidate> found;
  workspace.candidates.download(device_, count, choose ? found : scan.candidates);
  if (choose) {
    found = tessera::select(found, choose(found));
    count = std::ssize(found);
    if (count == 0) return;
    workspace.candidates.upload(device_, found);
    scan.candidates.insert(scan.candidates.end(), found.begin(), found.end());
  }
  if (scan.max_placements == 0) return;
  workspace.placements.reserve(count * scan.max_placements);
  trace_placements(device_, tables,
                   {workspace.candidates.span().first(count), first_rules_.span(), plan.first_chain, plan.octaves,
                    scan.max_placements, workspace.placements.span()});
  workspace.placements.download(device_, count * scan.max_placements, scan.placements);
}

}  // namespace tessera::dpm
