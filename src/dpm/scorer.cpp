#include "dpm/scorer.hpp"

#include <algorithm>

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
  first_part_bank_ = static_cast<int>(std::ranges::count(filters, 0, &Bank::octaves_above));
  gathers_ = settings.prunes && program_.prefilter_banks > 0 && can_gather(device, filters.subspan(first_part_bank_));
}

Index Scorer::bytes(const PyramidPlan& plan, const Layout& layout) const {
  if (!gathers_) return layout.bytes();
  return layout.bytes() + bytes_of<SurvivingStrip>(layout.stages.back().strips) +
         gathering_bytes(plan.cells, layout.tiles(), program_.filter_banks_end);
}

Responses Scorer::responses(const Tables& tables, const Pyramid& pyramid, int first_bank, int end_bank,
                            std::span<const int> tile_marks) const {
  return {tables,     pyramid.features(),  weights_.span(), packed_weights_.span(),
          tile_marks, settings_.precision, first_bank,      end_bank};
}

void Scorer::gather(const Tables& tables, const Pyramid& pyramid, const Layout& layout, Patches& components,
                    Workspace& workspace) {
  workspace.survivors.reserve(components.strips);
  workspace.survivor_count.reserve_zeroed(device_, 1);
  components.survivors = {workspace.survivors.span(), workspace.survivor_count.span()};
  grade_hypotheses(device_, tables, components, {{}, 2, {}, workspace.hypotheses.span()});
  workspace.gathering.reserve(
      gathering_bytes(std::ssize(pyramid.features()) / cell_features, layout.tiles(), program_.filter_banks_end));
  gather_responses(device_, responses(tables, pyramid, first_part_bank_, program_.filter_banks_end), layout.sheets,
                   components.survivors, workspace.gathering.span());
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
  auto components = patches_of(layout.stages.back());

  // A pre-filter's score only decides what goes on, for which half precision will do.
  auto prefilters = responses(tables, pyramid, 0, program_.prefilter_banks);
  prefilters.precision = Precision::fast;
  compute_responses(device_, prefilters, program_.banks, layout.sheets);
  if (gathers_) {
    gather(tables, pyramid, layout, components, workspace);
  } else {
    const auto needed = screen(tables, layout, components, workspace);
    compute_responses(device_, responses(tables, pyramid, program_.prefilter_banks, program_.filter_banks_end, needed),
                      program_.banks, layout.sheets);
  }
  const Selection selection{settings_.prunes && program_.prefilter_banks > 0, sampling, {}, {}};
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
